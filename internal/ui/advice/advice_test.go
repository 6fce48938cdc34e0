package advice

import (
	"os/exec"
	"testing"
)

func TestComplete(t *testing.T) {
	scope := Scope{Store: "/b", Sandbox: "one"}
	for text, want := range map[string]string{
		`Use "snapfs commit" or "snapfs rm --force".`: `Use "snapfs commit -s one --store /b" or "snapfs rm --force -s one --store /b".`,
		`"snapfs rm -s other"`:                        `"snapfs rm -s other --store /b"`,
		`"snapfs mount DIR"`:                          `"snapfs mount DIR --store /b"`,
		`"snapfs export REV - | tar -x"`:              `"snapfs export REV - -s one --store /b | tar -x"`,
		`"snapfs run -- ls -s"`:                       `"snapfs run -s one --store /b -- ls -s"`,
		`inside "snapfs run"`:                         `inside "snapfs run"`,
		`the file "a \"snapfs rm\" b"`:                `the file "a \"snapfs rm\" b"`,
		`no end to "snapfs rm`:                        `no end to "snapfs rm`,
	} {
		if got := scope.Complete(text); got != want {
			t.Errorf("%s became %s, want %s", text, got, want)
		}
		if again := scope.Complete(want); again != want {
			t.Errorf("a second pass made %s of %s", again, want)
		}
	}
}

func TestShellReadsAWordBack(t *testing.T) {
	for _, text := range []string{"/a/b", "a b", "$(exit 1);`x`*", "it's", `"q"\`, "a\nb\x1b[2J\xff", "é ü"} {
		got, err := exec.Command("bash", "-c", "printf %s "+ShellWord(text)).Output()
		if err != nil || string(got) != text {
			t.Errorf("%q came back as %q, %v", text, got, err)
		}
	}
}
