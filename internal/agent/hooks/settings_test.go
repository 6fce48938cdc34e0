package hooks

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tailscale/hujson"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// install puts Gemini's hooks in a file, and returns what it then holds.
func install(t *testing.T, file string) (Agent, []byte) {
	t.Helper()
	agent, err := Find("gemini")
	disktest.Must(t, err)
	_, err = agent.Install(file, Setup{Program: "snapfs", Deadline: DefaultDeadline})
	disktest.Must(t, err)
	data, err := os.ReadFile(file)
	disktest.Must(t, err)
	return agent, data
}

func TestOtherSettingsKeepTheirBytes(t *testing.T) {
	const plain = "{\n\t\"allow\": [\"a\", \"b\"],\n\n\t\"caf\\u00e9\" : { }\n}\n"
	for _, before := range []string{
		plain, strings.ReplaceAll(plain, "\n", "\r\n"), "\ufeff" + plain, "\n " + plain + "\n\n", `{"a":[1,2]}`, "{}\n",
	} {
		file := filepath.Join(t.TempDir(), "settings.json")
		disktest.Must(t, os.WriteFile(file, []byte(before), 0o600))
		agent, with := install(t, file)
		mixed := strings.Contains(before, "\r") && bytes.Count(with, []byte("\n")) != bytes.Count(with, []byte("\r\n"))
		if !json.Valid(bytes.TrimPrefix(with, []byte("\ufeff"))) || !bytes.Contains(with, []byte("BeforeTool")) || mixed {
			t.Errorf("%q became %q", before, with)
		}
		_, err := agent.Uninstall(file)
		disktest.Must(t, err)
		if after, _ := os.ReadFile(file); string(after) != before {
			t.Errorf("%q came back as %q", before, after)
		}
	}
}

func TestCommentsAndLayoutStay(t *testing.T) {
	for _, before := range []string{
		"// top\n{\n  \"a\": 1 // about a\n}\n// bottom",
		"{\r\n\t/* first */\r\n\t\"a\": [1, 2,], // about a\r\n}\r\n",
		"{\n  // nothing yet\n}\n",
		"{\n  \"hooks\": {\n    // none yet\n  }\n}\n",
		`{
  "hooks": { // mine
    "BeforeTool": [
      // the linter
      {"hooks": [{"command": "lint" /* quick */}]} // keep it
    ],
    "Other": [],
  },
}`,
	} {
		file := filepath.Join(t.TempDir(), "settings.json")
		disktest.Must(t, os.WriteFile(file, []byte(before), 0o600))
		agent, with := install(t, file)
		root, err := hujson.Parse(append(with, '\n'))
		if err != nil || root.Find("/hooks/AfterTool/0/hooks/0/command") == nil {
			t.Fatalf("%q became %s (%v)", before, with, err)
		}
		for line := range strings.Lines(before) {
			// A line may gain a comma before its comment.
			if !strings.Contains(strings.ReplaceAll(string(with), ",", ""), strings.ReplaceAll(line, ",", "")) {
				t.Errorf("the line %q is not in %s", line, with)
			}
		}
		if _, again := install(t, file); !bytes.Equal(again, with) {
			t.Errorf("a second install made %s of %s", again, with)
		}
		_, err = agent.Uninstall(file)
		disktest.Must(t, err)
		if after, _ := os.ReadFile(file); string(after) != before {
			t.Errorf("%q came back as %q", before, after)
		}
	}
}

func TestACommentDoesNotSwallowTheNextHook(t *testing.T) {
	const before = `{"hooks": {"BeforeTool": [{"hooks": [ // both
{"command": "snapfs hook gemini"}, {"command": "lint"}]}]}}`
	after, err := Agent{Name: "gemini"}.editText([]byte(before), nil)
	disktest.Must(t, err)
	if want := strings.Replace(before, `{"command": "snapfs hook gemini"},`, "", 1); string(after) != want {
		t.Errorf("it became %s", after)
	}
}

func TestHooksLeaveFromAnyPlace(t *testing.T) {
	for before, want := range map[string]string{
		`{ "hooks": {}, "a": 1 }`:         `{ "a": 1 }`,
		`{ "a": 1, "hooks": {}, "b": 2 }`: `{ "a": 1, "b": 2 }`,
	} {
		file := filepath.Join(t.TempDir(), "settings.json")
		disktest.Must(t, os.WriteFile(file, []byte(before), 0o600))
		agent, _ := install(t, file)
		_, err := agent.Uninstall(file)
		disktest.Must(t, err)
		if after, _ := os.ReadFile(file); string(after) != want {
			t.Errorf("%q came back as %q", before, after)
		}
	}
}

func TestSettingsKeepTheirOwner(t *testing.T) {
	testenv.Root(t)
	file := filepath.Join(t.TempDir(), "settings.json")
	disktest.Must(t, os.WriteFile(file, []byte("{}"), 0o600))
	disktest.Must(t, os.Chown(file, 4321, 4321))
	install(t, file)
	var st syscall.Stat_t
	if err := syscall.Stat(file, &st); err != nil || st.Uid != 4321 || st.Gid != 4321 {
		t.Errorf("it belongs to %d:%d (%v)", st.Uid, st.Gid, err)
	}
}

func TestGitDoesNotInheritThePassphrase(t *testing.T) {
	testenv.WithholdsPassphrase(t, "git", func() { Untracked(t.Context(), filepath.Join(t.TempDir(), "settings.json")) })
}
