package gitevent_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/git/gitevent"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestDescribe(t *testing.T) {
	testenv.Program(t, "git", "git")
	trees, dir, home := snapshot.NewStore(castest.Open(t)), t.TempDir(), t.TempDir()
	disktest.Write(t, home, ".gitconfig=[user]\nname=T\nemail=t@example.com\n[protocol \"file\"]\nallow=always\n")
	ids := regexp.MustCompile(`\b[0-9a-f]{7}\b`)
	var before snapshot.Entry
	for _, step := range [][2]string{
		{"git init -q -b main; echo 1 >f; git add f; c one", "new repository; 1 commit on main"},
		{"c two; c three", "2 commits on main"},
		{"git gc -q", "no commit or branch changed"},
		{"git commit -q --amend --allow-empty -m other", "1 commit on main in place of 1 (was ID)"},
		{"git reset -q --hard HEAD~", "1 commit dropped from main (was ID)"},
		{"git branch side", "branch side made at ID"},
		{"git switch -qc feat; c a; git switch -q side", "1 commit on feat (new branch); HEAD moves from main to side"},
		{"c b; git merge -q --no-edit feat; git branch -qd feat", "branch feat deleted (was ID); 3 commits on side"},
		{"git switch -q --detach; c c", "1 commit on no branch; HEAD moves from side to ID (detached)"},
		{"c d", "1 commit on the detached HEAD"},
		{"git switch -q main; git tag -am v v1", "HEAD moves from ID (detached) to main; tag v1 made"},
		{"echo 2 >f; git add f", "staged content changed"},
		{"touch -d 2001-01-01 f; git status", "index refreshed"},
		{"git stash -q; echo 3 >f; git stash -q", "2 stashes pushed"},
		{"git stash drop -q 'stash@{1}'", "1 stash dropped"},
		{"git merge -q --no-ff --no-commit side", "merge in progress"},
		{"git merge --abort; git update-ref refs/remotes/o/main main", "1 remote-tracking ref changed; merge ended"},
		{"git clone -q . ~/lib; git submodule add -q ~/lib a/lib; c lib", "1 commit on main; submodule a/lib added"},
		{"cd a/lib; c inner", "in submodule a/lib, 1 commit on main"},
		{"git worktree add -q --detach ~/w", "worktree w added"},
		{"cd ~/w; c there", "in worktree w, 1 commit on the detached HEAD"},
		{"echo rubbish >.git/refs/heads/side", "side moves from ID to rubbish"},
		{"rm -rf .git", "repository deleted"},
	} {
		cmd := exec.Command("bash", "-ec", `c() { git commit -q --allow-empty -m "$1"; }; `+step[0])
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", step[0], err, out)
		}
		after, err := trees.Lookup(treetest.Import(t, trees, dir), ".git")
		disktest.Must(t, err)
		events, err := gitevent.Describe(trees, before, after, gitevent.Quick)
		disktest.Must(t, err)
		var texts []string
		for _, e := range events {
			texts = append(texts, ids.ReplaceAllString(e.Text, "ID"))
		}
		if got := strings.Join(texts, "; "); got != step[1] {
			t.Errorf("%s:\ngot  %s\nwant %s", step[0], got, step[1])
		}
		before = after
	}
}
