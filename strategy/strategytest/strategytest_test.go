package strategytest_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy/strategytest"
)

// TestPlugin is for authors of plugins who write no Go: see docs/plugins.md.
func TestPlugin(t *testing.T) {
	module := os.Getenv("SNAPFS_TEST_MODULE")
	if module == "" {
		t.Skip("set SNAPFS_TEST_MODULE to test a plugin")
	}
	options := []strategytest.Option{strategytest.Python(os.Getenv("SNAPFS_TEST_PYTHON"))}
	if os.Getenv("SNAPFS_TEST_NO_ISOLATION") != "" {
		options = append(options, strategytest.NoIsolation())
	}
	strategytest.Plugin(t, module, os.Getenv("SNAPFS_TEST_CLASS"), options...)
}

func TestSuiteTellsRightFromWrong(t *testing.T) {
	testenv.Program(t, "python3", "python3")
	testenv.Program(t, "git", "git")
	for _, c := range []struct{ class, only, env, complaint string }{
		{"InPlace", "", "SNAPFS_TEST_NO_ISOLATION=1", ""},
		{"ListsRenames", "DirectChanges", "", ""},
		{"InPlace", "ReadWrite", "", `the source has at "README"`},
		{"FollowsSymlinks", "Escapes", "", `Read("to-dir/secret") succeeded`},
		{"MissesDeletions", "Random", "", "the operations were"},
		{"SharesFiles", "Checkpoints", "", `the source has at "README"`},
		{"Overwrites", "Conflicts/BothEdit", "", "Commit succeeded"},
		{"Overwrites", "CommitKeepsOtherEdits", "", `the source has at "src/theirs" nothing`},
		{"RestoresOnce", "Checkpoints", "", "there is no checkpoint"},
		{"KeepsItsBase", "CommitMovesBase", "", "after Commit, Diff lists"},
		{"CleansUpOnce", "Cleanup", "", "failed in cleanup"},
	} {
		t.Run(c.class+"/"+c.only, func(t *testing.T) {
			t.Parallel()
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^TestPlugin$/"+c.only)
			cmd.Env = append(os.Environ(), "SNAPFS_TEST_SEEDS=1", "SNAPFS_TEST_MODULE=testdata/variants.py:"+c.class, c.env)
			out, err := cmd.CombinedOutput()
			if (err == nil) != (c.complaint == "") || !strings.Contains(string(out), c.complaint) || !strings.Contains(string(out), "RUN   TestPlugin/") {
				t.Errorf("the suite ended with %v; want the complaint %q\n%s", err, c.complaint, out)
			}
		})
	}
}
