package gitview

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestEditConfigReadsAndWritesAsGitDoes(t *testing.T) {
	const text = "# a = comment\n[Core] HooksPath = /a/b ; note\n\tflag\n\tempty =\n\tquoted = \" /x # y\" z \r\n" +
		"[remote \"o]\\\"x\"]\n\turl=/long\\\n/line\\\\ # [not]\n[remote.old]\n\turl = \"a\\tb\"\n"
	if got := editConfig(text, func(_, value string) string { return value }); got != text {
		t.Fatalf("an edit of nothing gave %q", got)
	}
	values := func(config string) []string {
		file := filepath.Join(t.TempDir(), "config")
		disktest.Must(t, os.WriteFile(file, []byte(config), 0o600))
		out, err := exec.CommandContext(t.Context(), testenv.Program(t, "git", "git"), "config", "-z", "--list", "--file", file).Output()
		disktest.Must(t, err)
		return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
	}
	const added = `;"\ `
	var keys []string
	edited := values(editConfig(text, func(key, value string) string {
		keys = append(keys, key)
		return value + added
	}))
	if got := strings.Join(keys, " "); got != "core.hookspath core.empty core.quoted remote.*.url remote.*.url" {
		t.Errorf("the keys are %s", got)
	}
	for i, want := range values(text) {
		if want != "core.flag" {
			want += added
		}
		if edited[i] != want {
			t.Errorf("git reads %q, want %q", edited[i], want)
		}
	}
}
