package settings

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestStrategyForDirectories(t *testing.T) {
	u, err := parseUser("c.toml", []byte(`
[sandbox]
strategy = " Filesystem_Copy "
[resource_types]
git-checkout.sandbox_strategy = "git_worktree"
scratch.inherits = "fs-directory"`))
	disktest.Must(t, err)
	for resourceType, want := range map[string]string{
		TypeDirectory: "filesystem_copy", "scratch": "filesystem_copy", TypeGitCheckout: "git_worktree",
		TypeDatabase: "transaction_rollback", TypeDevcontainer: "snapshot",
	} {
		if got, _, err := u.Resolve(resourceType); got != want {
			t.Errorf("%s has %q, %v; want %s", resourceType, got, err, want)
		}
	}

	u, err = parseUser("c.toml", []byte("[sandbox]\nstrategy = 'snapshto'"))
	disktest.Must(t, err)
	_, _, err = u.Resolve(TypeGitCheckout)
	wantError(t, err, "line 2", "Did you mean snapshot?")
	_, err = parseUser("c.toml", []byte("[sandbox]\nstrategy = 'transaction_rollback'"))
	wantError(t, err, "line 2", "for databases")
	_, err = parseUser("c.toml", []byte("strategy = 'none'"))
	wantError(t, err, "belongs under [sandbox]")
	_, err = parseProject(ProjectFile, []byte("[sandbox]\nstrategy = 'none'"))
	wantError(t, err, "line 2", "not of a project")
}
