package routing

import "testing"

func TestEachLevelYieldsOnlyToLowerOnes(t *testing.T) {
	tool, sandbox, project := Environment{Kind: Host}, Environment{Image, "s"}, Environment{Container, "p"}
	for level, c := range []struct {
		wishes Wishes
		want   string
	}{
		{Wishes{tool, Setting{sandbox, false}, Setting{project, false}, true}, "host"},
		{Wishes{Sandbox: Setting{sandbox, false}, Project: Setting{project, false}, Devcontainer: true}, "image:s"},
		{Wishes{Sandbox: Setting{sandbox, true}, Project: Setting{project, false}, Devcontainer: true}, "container:p"},
		{Wishes{Sandbox: Setting{sandbox, true}, Project: Setting{project, true}, Devcontainer: true}, "devcontainer"},
		{Wishes{Sandbox: Setting{sandbox, true}, Project: Setting{project, true}}, "image:s"},
		{Wishes{Project: Setting{project, true}}, "container:p"},
		{Wishes{}, "host"},
	} {
		if env, got := Choose(c.wishes); env.String() != c.want || int(got) != level {
			t.Errorf("level %d: got %s by level %d (%[3]v), want %s", level, env, got, c.want)
		}
	}
}

func TestParse(t *testing.T) {
	for _, text := range []string{"", "host", "devcontainer", "image:localhost:5000/a/b:1", "container:db"} {
		if env, err := Parse(text); err != nil || env.String() != text {
			t.Errorf("%q: got %q, %v", text, env, err)
		}
	}
	for _, text := range []string{"alpine", "image", "image:", "host:x", ":", "container:a b", "image:\x1b"} {
		if env, err := Parse(text); err == nil {
			t.Errorf("%q was taken as %q", text, env)
		}
	}
	if _, err := ParseSetting("host", "first"); err == nil {
		t.Error("an unknown priority was taken")
	}
}

func TestShallowest(t *testing.T) {
	if got := Shallowest([]string{"", "/a/b/c", "/x/y", "/p/q"}); got != 2 {
		t.Errorf("got %d", got)
	}
	if got := Shallowest([]string{""}); got != -1 {
		t.Errorf("got %d for no directory", got)
	}
}
