package changeset

import (
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/snapshot"
)

// gitRig is a real repository, "source", and a real copy of it, "box".
type gitRig struct {
	*mergeRig
	home string
	base snapshot.Entry
}

func newGitRig(t *testing.T, setup string) *gitRig {
	testenv.Program(t, "git", "git")
	t.Parallel()
	r := &gitRig{mergeRig: newMergeRig(t), home: t.TempDir()}
	r.sh("", `printf '[user]\nname=t\nemail=t@example.com\n[init]\ndefaultBranch=main\ntemplateDir=\n[protocol "file"]\nallow=always\n[core]\nfsync=none\n[maintenance]\nauto=false\n' >.gitconfig
		git init -q source; cd source; seq 9 >f; seq 9 >g; echo h >h; git add .; git commit -qm first
		`+setup+`
		cp -a ../source ../box`)
	r.base = r.read("source")
	return r
}

// refFormat is the variable that chooses the format of a new repository's refs.
const refFormat = "GIT_DEFAULT_REF_FORMAT"

func usesReftable() bool { return os.Getenv(refFormat) == "reftable" }

// withCurrentGit has the rigs of t's subtests, and their merges, run a current git.
func withCurrentGit(t *testing.T, format string) {
	t.Setenv("PATH", testenv.CurrentGit(t)+":"+os.Getenv("PATH"))
	t.Setenv(refFormat, format)
}

// inBothFormats runs a test, whose rigs must be in subtests, on the system's git and
// then with reftables on a current one.
func inBothFormats(t *testing.T, test func(*testing.T)) {
	t.Run("files", test)
	t.Run("reftable", func(t *testing.T) {
		withCurrentGit(t, "reftable")
		test(t)
	})
}

// sh runs a script in a directory. "save FILE" commits a new file of that name.
func (r *gitRig) sh(dir, script string) string {
	r.t.Helper()
	cmd := exec.Command("sh", "-ec", `save() { echo $1 >$1; git add $1; git commit -qm $1 $1; }
		line() { sed "$2s/.*/$3/" $1 >$1.new; mv $1.new $1; }
		`+script)
	cmd.Dir, cmd.Env = filepath.Join(r.home, dir), []string{"HOME=" + r.home, "PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
	if usesReftable() {
		cmd.Env = append(cmd.Env, refFormat+"=reftable")
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		r.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimRight(string(out), "\n")
}

func (r *gitRig) prints(dir, script, want string) {
	r.t.Helper()
	if got := r.sh(dir, script); got != want {
		r.t.Errorf("in %s, %s printed\n%s\nwant\n%s", dir, script, got, want)
	}
}

func (r *gitRig) read(dir string) snapshot.Entry {
	return sure(r.Trees.Import(r.t.Context(), filepath.Join(r.home, dir), snapshot.ImportOptions{})).Root
}

func (r *gitRig) write(dir string, tree snapshot.Entry) {
	r.t.Helper()
	plan := Plan{ID: rand.Text(), Dir: filepath.Join(r.home, dir), From: r.read(dir), To: tree}
	if _, err := Apply(r.t.Context(), r.Trees, plan); err != nil {
		r.t.Fatal(err)
	}
}

func (r *gitRig) now() Sides { return Sides{r.base, r.read("box"), r.read("source")} }

func (r *gitRig) commit(force bool) Outcome {
	out := sure(r.Commit(r.t.Context(), r.now(), CommitOptions{Force: force}))
	if len(out.Conflicts) == 0 {
		r.write("source", out.Tree)
		r.base = out.Base
		r.prints("source", "git fsck --no-dangling", "")
	}
	return out
}

func (r *gitRig) update() Outcome {
	out := sure(r.Update(r.t.Context(), r.now()))
	r.write("box", out.Tree)
	r.base = out.Base
	r.prints("box", "git fsck --no-dangling", "")
	return out
}

const gitSubmodule = `git init -q ../lib; (cd ../lib; save l); git submodule -q add ../lib deps/lib; git commit -qm lib`

func TestCommitOfGitWork(t *testing.T) { inBothFormats(t, testCommitOfGitWork) }

func testCommitOfGitWork(t *testing.T) {
	const log = "git log --format=%s | sort | xargs"
	for _, c := range []struct {
		name, setup, user, agent string
		// pull says that commit must first refuse, and an update say note.
		pull                bool
		note, commitNote    string
		status, check, want string
	}{
		{name: "refreshed index", user: "touch f; git status", agent: "save a", check: log, want: "a first"},
		{name: "agent only refreshed", user: "save u", agent: "touch f; git status; echo x >>g", status: " M g", check: log, want: "first u"},
		{name: "fetch", setup: "git clone -q . ../up; git remote add up ../up; git fetch -q up", user: "(cd ../up; save n); git fetch -q up",
			agent: "(cd ../up; save o); git fetch -q up; save a", check: "git log -1 --format=%s up/main", want: "n"},
		{name: "remotes", user: "git remote add u /u", agent: "git remote add a /a; save a", check: "git remote | xargs", want: "a u"},
		{name: "submodule", setup: gitSubmodule, user: "cd deps/lib; save u", agent: "save a", status: " M deps/lib", check: "cd deps/lib; " + log, want: "l u"},
		{name: "agent in submodule", setup: gitSubmodule, user: "save u", agent: "cd deps/lib; save a", status: " M deps/lib", check: "cd deps/lib; git fsck; " + log, want: "a l"},
		{name: "agent packs", user: "git branch u", agent: "save a; git tag -am t t; git gc -q", check: "git branch --format='%(refname:short)' | xargs; git describe", want: "main u\nt"},
		{name: "user prunes what the agent needs", setup: "git switch -qc old; save o; git switch -q main; git rev-parse old >.git/OLD; git branch -qD old",
			user: "git reflog expire --expire=now --all; git gc -q --prune=now", agent: "git merge -q $(cat .git/OLD)", check: log, want: "first o"},
		{name: "packed refs deleted", setup: "git branch a; git tag -am t t; git tag -am z z; git pack-refs --all", user: "git branch u", agent: "git branch -qD a; git branch a/b; git tag -d t", commitNote: "the commit deletes a (was ",
			check: "git for-each-ref --format='%(refname:short)' | xargs", want: "a/b main u z"},
		{name: "made afresh", setup: "git tag t; echo 0 >h; git stash -q", agent: "rm -rf .git; git init -q; git add .; git commit -qm fresh", commitNote: "refs/stash (was ", check: log, want: "fresh"},
		{name: "deleted and moved", setup: "git branch a; git branch b; save s", user: "git branch -qD a; git branch -f b", agent: "git branch -qD b; git branch -f a",
			check: "git log -1 --format=%s a; git log -1 --format=%s b", want: "s\ns"},
		{name: "stashes", setup: "echo 0 >h; git stash -qm old", user: "echo 1 >h; git stash -qm u", agent: "git stash drop -q; echo 2 >h; git stash -qm a",
			check: "git stash list --format=%s | xargs; git show stash:h", want: "On main: a On main: u\n2"},
		{name: "agent switches", agent: "git switch -qc topic; save a", check: "git branch --show-current", want: "topic"},
		{name: "locks", agent: "save a; touch .git/index.lock; touch .git/refs/heads/main.lock || touch .git/reftable/tables.list.lock", check: "find .git -name '*.lock'", want: ""},
		{name: "agent is in a rebase", agent: "save a; git rebase -q -x false HEAD~ || true", check: "git rebase --abort; " + log, want: "a first"},
		{name: "rewound branch stays in the reflog", setup: "save s", agent: "git reset -q --hard HEAD~; git reflog expire --expire=now --all",
			check: "git log -g -1 --format=%s main", want: "s"},
		{name: "large files are only added", setup: "mkdir -p .git/lfs/objects; echo >.git/lfs/objects/old", agent: "cd .git/lfs/objects; mv old new", check: "ls .git/lfs/objects | xargs", want: "new old"},
		{name: "last stashes dropped", setup: "echo 0 >h; git stash -q; echo 1 >h; git stash -q", user: "git stash drop -q", agent: "git stash drop -q stash@{1}", commitNote: "refs/stash", check: "git for-each-ref refs/stash; git stash list"},
		{name: "split index", setup: "git update-index --split-index", user: "git status", agent: "save a; git update-index --split-index", check: log, want: "a first"},
		{name: "nested repository", agent: "git init -q n; cd n; save a", status: "?? n/", check: "cd n; git fsck; " + log, want: "a"},
		{name: "config", user: "printf '\\tfoo = u # why\\n' >>.git/config", agent: "git remote add o /o; git config core.bar a",
			check: "git config --get-regexp 'foo|bar$|url' | xargs; grep -c why .git/config", want: "core.foo u core.bar a remote.o.url /o\n1"},
		{name: "config lists", setup: "git remote add o /o; git config a.old 1", user: "git remote set-branches --add o u; git config a.u 1", agent: "git remote set-branches --add o a; git config --unset a.old",
			check: "git config --get-all remote.o.fetch | wc -l; git config --get-regexp '^a'", want: "3\na.u 1"},
		{name: "config of a submodule", setup: gitSubmodule, user: "git -C deps/lib config a.u 1", agent: "git -C deps/lib config a.a 2", check: "git -C deps/lib config --get-regexp '^a' | xargs", want: "a.u 1 a.a 2"},
		{name: "config of a worktree", user: "git config -f .git/config.worktree a.u 1", agent: "git config -f .git/config.worktree a.a 2", check: "git config -f .git/config.worktree -l | xargs", want: "a.u=1 a.a=2"},
		{name: "lists of patterns", setup: "mkdir .git/info; echo s >.git/info/exclude", user: "cd .git/info; echo u | tee -a exclude attributes sparse-checkout",
			agent: "cd .git/info; echo a | tee -a exclude attributes sparse-checkout", check: "cd .git/info; cat exclude attributes sparse-checkout | xargs", want: "s u a u a u a"},
		{name: "borrowed objects", setup: "git init -q ../u; git init -q ../a; (cd ../a; save a)", user: "echo $HOME/u/.git/objects >.git/objects/info/alternates",
			agent: "echo $HOME/a/.git/objects >.git/objects/info/alternates; git branch a $(git -C ../a rev-parse HEAD)", check: "git show a:a; wc -l <.git/objects/info/alternates", want: "a\n2"},
		{name: "shallow fetches", setup: "for r in u a; do git init -q ../$r; (cd ../$r; save 1; save $r); done", user: "git fetch -q --depth 1 ../u main:u", agent: "git fetch -q --depth 1 ../a main:a",
			check: "git rev-list --count u a", want: "2"},
		{name: "a tag and a fetch", setup: "git clone -q . ../up; git remote add up ../up", user: "git fetch -q up", agent: "git tag -am t t", check: "git show-ref -d --tags | wc -l", want: "2"},

		{name: "user marks", user: "git update-index --skip-worktree f; git update-index --assume-unchanged g", agent: "save a", pull: true, check: "git ls-files -v | xargs", want: "H a S f h g H h"},
		{name: "both mark", setup: "git update-index --skip-worktree g h", user: "git update-index --no-skip-worktree g; git update-index --assume-unchanged f", agent: "git update-index --skip-worktree f", pull: true,
			check: "git ls-files -v | xargs", want: "s f H g S h"},
		{name: "marked file is changed", user: "line f 1 u; git commit -qam u", agent: "git update-index --assume-unchanged f; save a", pull: true, note: "merge of them", check: "git ls-files -v f", want: "h f"},
		{name: "intent to add", setup: "echo >x; echo >y; git add -N x y", user: "mkdir d; echo >'d/*'; git add -N d; git rm -q --cached x", agent: "echo >n; git add -N n; save y", pull: true,
			status: " A d/*\n A n\n?? x", check: log, want: "first y"},
		{name: "sparse index", setup: "mkdir in out; save in/f; save out/f", user: "git config advice.sparseIndexExpanded false; git sparse-checkout set --sparse-index in", agent: "save in/a", pull: true, check: "git ls-files -v in out | xargs", want: "H in/a H in/f S out/f"},
		{name: "renamed and fixed", user: "line f 1 u; git commit -qam u", agent: "git mv f new; git commit -qm a", pull: true, note: "the edit is in new", check: "git show HEAD:new | head -1", want: "u"},
		{name: "union", setup: "echo 'f merge=union' >.gitattributes; git add .; git commit -qm s", user: "echo u >>f; git commit -qam u", agent: "echo a >>f; git commit -qam a", pull: true, note: "merge of them",
			check: "git show HEAD:f | tail -2 | xargs", want: "a u"},
		{name: "union by info", setup: "mkdir .git/info; echo 'f merge=union' >.git/info/attributes", user: "echo u >>f; git commit -qam u", agent: "echo a >>f; git commit -qam a", pull: true, note: "merge of them",
			check: "git show HEAD:f | tail -2 | xargs", want: "a u"},
		{name: "both commit", user: "line f 1 u; git commit -qam u", agent: "line f 9 a; git commit -qam a", pull: true, note: "merge of them",
			check: "git show HEAD:f | xargs; git log --no-merges --format=%s | sort | xargs", want: "u 2 3 4 5 6 7 8 a\na first u"},
		{name: "both commit and collect", user: "save u; git gc -q --prune=now", agent: "save a; git gc -q --prune=now", pull: true, note: "merge of them", check: "git rev-list --count HEAD", want: "4"},
		{name: "staged and unstaged everywhere", user: "save u; line f 1 u; git add f; line g 1 u", agent: "save a; line f 9 a; git add f; line g 9 a; echo >n",
			pull: true, note: "merge of them", status: "M  f\n M g\n?? n", check: "git show :f | xargs", want: "u 2 3 4 5 6 7 8 a"},
		{name: "both stage", user: "line f 1 u; git add f", agent: "line g 1 a; git add g", pull: true, status: "M  f\nM  g", check: log, want: "first"},
		{name: "user stages", user: "line f 1 u; git add f", agent: "save a", pull: true, status: "M  f", check: log, want: "a first"},
		{name: "staged before", setup: "line f 1 s; git add f", user: "save u", agent: "line f 1 a; git commit -qam a", pull: true, note: "merge of them", check: "git show :f | head -1", want: "a"},
		{name: "staged content conflicts", user: "line f 1 u; git add f", agent: "line f 1 a; git add f; line f 1 1", pull: true, note: "refs/snapfs/box-", status: "M  f",
			check: "git show $(git for-each-ref --format='%(refname)' refs/snapfs):f | head -1", want: "a"},
		{name: "user amends", user: "line h 1 u; git commit -qa --amend -m u", agent: "save a", pull: true, note: "merge of them", check: "git show HEAD:h HEAD:a", want: "u\na"},
		{name: "agent is ahead", user: "save u", agent: "git pull -q ../source; save a", pull: true, check: log, want: "a first u"},
		{name: "user is ahead", setup: "git switch -qc n; save n1; save n2; git switch -q main", user: "git merge -q n", agent: "git merge -q n~", pull: true, check: log, want: "first n1 n2"},
		{name: "agent's branch gets the user's commit", user: "save u", agent: "git switch -qc topic; save a", pull: true, note: "merge of them",
			check: "git branch --show-current; git rev-list --count main topic", want: "topic\n4"},
		{name: "user switches", user: "git switch -qc topic", agent: "echo x >>g", pull: true, status: " M g", check: "git branch --show-current", want: "topic"},
		{name: "user switches and agent commits", user: "git switch -qc topic; save u", agent: "save a", pull: true, note: "now on topic", check: "git branch --show-current; ls | xargs", want: "topic\na f g h u"},
		{name: "user switches back and agent stages", setup: "git branch old; save s", user: "git switch -q old", agent: "line g 1 a; git add g", pull: true, note: "now on old",
			status: "M  g", check: "git branch --show-current; " + log, want: "old\nfirst"},
		{name: "both fetch and commit", setup: "git clone -q . ../up; git remote add up ../up; git fetch -q up", user: "(cd ../up; save n); git fetch -q up; save u",
			agent: "(cd ../up; save o); git fetch -q up; save a", pull: true, note: "merge of them", check: "git log -1 --format=%s up/main", want: "n"},
		{name: "detached", setup: "git switch -q --detach", user: "save u", agent: "save a", pull: true, note: "merge of them", check: "git rev-list --count HEAD", want: "4"},
		{name: "other branches", setup: "git branch x; git branch y; git branch z; save s1; save s2",
			user:  "git branch -f x HEAD~; git branch -f y HEAD; git branch -f z HEAD",
			agent: "git branch -f x HEAD; git branch -f y HEAD~; git branch -f z $(git commit-tree -m a -p z z^{tree})", pull: true, note: "z moved on both sides",
			check: "git for-each-ref --format='%(subject)' | xargs", want: "s2 s2 s2 s2 a"},
		{name: "sha256", setup: "rm -rf .git; git init -q --object-format=sha256; git add .; git commit -qm first", user: "save u", agent: "save a", pull: true, note: "merge of them", check: "git rev-list --count HEAD", want: "4"},
		{name: "first commits", setup: "rm -rf .git f g h; git init -q", user: "save u", agent: "save a", pull: true, note: "merge of them", check: "git ls-files | xargs", want: "a u"},
		{name: "shallow and split", setup: "save s; git clone -q --depth 1 file://$PWD ../c; rm -rf .git; mv ../c/.git .; git update-index --split-index", user: "save u", agent: "save a", pull: true, note: "merge of them", check: "git rev-list --count HEAD", want: "4"},
		{name: "both in a submodule", setup: gitSubmodule, user: "cd deps/lib; save u", agent: "cd deps/lib; save a", pull: true, note: "merge of them", status: " M deps/lib",
			check: "cd deps/lib; git fsck; git status -s; git ls-files | xargs", want: "a l u"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newGitRig(t, c.setup)
			r.sh("source", c.user)
			r.sh("box", c.agent)
			if c.pull {
				if out := r.commit(false); len(out.Conflicts) != 1 || !strings.HasPrefix(out.Conflicts[0].Path, ".git") {
					t.Fatalf("the first commit has conflicts %q", out.Conflicts)
				}
				r.said(r.update(), "", c.note)
				r.prints("box", "git status --short", c.status)
			}
			r.said(r.commit(false), "", c.commitNote)
			r.prints("source", "git status --short", c.status)
			r.prints("source", c.check, c.want)
		})
	}
}

func TestGitConflictIsFixedInTheSandbox(t *testing.T) {
	for name, c := range map[string]struct{ fix, status, want string }{
		"by editing":     {"seq 9 >f; line f 1 both", " M f", "both"},
		"by committing":  {"seq 9 >f; line f 1 both; git commit -qam fix", "", "both"},
		"by giving way ": {"git reset -q --hard", "", "u"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGitRig(t, "")
			r.sh("source", "line f 1 u; git commit -qam u")
			r.sh("box", "line f 1 a; git commit -qam a")
			r.said(r.update(), "f", "commits conflict in f")
			r.prints("box", "git status --short; grep -c '^<<<' f", " M f\n1")
			r.sh("box", c.fix)
			r.said(r.commit(false), "", "")
			r.prints("source", "git status --short", c.status)
			r.prints("source", "head -1 f; git log --format=%s | grep -cx '[au]'", c.want+"\n2")
		})
	}
}

func TestMergeCommitHoldsARenamedFileInConflict(t *testing.T) {
	r := newGitRig(t, "")
	r.sh("source", "line f 1 u; git commit -qam u")
	r.sh("box", "git mv f new; line new 1 a; git commit -qam a")
	r.said(r.update(), "new", "commits conflict in new")
	r.prints("box", "git status --short; git show HEAD:new | head -1", " M new\nu")
}

func TestConfigInConflictStaysValid(t *testing.T) {
	r := newGitRig(t, "")
	r.sh("source", "git config a.both u; git config a.user u; echo '# mine' >>.git/config")
	r.sh("box", "git config a.both a")
	r.said(r.commit(false), ".git/config", "")
	r.said(r.update(), ".git/config", "")
	r.prints("box", "git config --get-regexp '^a' | xargs; tail -1 .git/config", "a.both a a.user u\n# mine")

	r.sh("source", "git config a.user again")
	r.sh("box", "echo '[broken' >>.git/config")
	r.said(r.commit(false), ".git/config", "")
}

func TestReftables(t *testing.T) {
	withCurrentGit(t, "reftable")
	t.Run("migration", func(t *testing.T) {
		r := newGitRig(t, "echo 0 >h; git stash -q")
		for _, format := range []string{"files", "reftable"} {
			r.sh("source", "git refs migrate --ref-format="+format)
			r.sh("box", "save "+format)
			r.said(r.commit(false), "", "")
			r.update()
			for _, dir := range []string{"source", "box"} {
				r.prints(dir, "git rev-parse --show-ref-format; git log -g -1 --format=%s; git stash list | wc -l; git status -s", format+"\n"+format+"\n1")
			}
		}
	})
	t.Run("damage", func(t *testing.T) {
		r := newGitRig(t, "")
		r.sh("box", "rm .git/reftable/*.ref")
		s := r.now()
		if _, err := r.Commit(t.Context(), s, CommitOptions{}); !errors.Is(err, ErrGitState) {
			t.Errorf("commit: %v", err)
		}
		r.write("box", sure(r.Undo(t.Context(), s.Base, s.Sandbox, s.Sandbox)).Tree)
		r.prints("box", "git log --format=%s", "first")
	})
	t.Run("operation in progress", func(t *testing.T) {
		r := newGitRig(t, "git switch -qc x; line f 1 x; git commit -qam x; git switch -q main; line f 1 m; git commit -qam m")
		r.sh("source", "git branch u")
		r.sh("box", "git cherry-pick x || true")
		r.said(r.commit(false), "", "")
		r.prints("source", "git log -1 --format=%s CHERRY_PICK_HEAD; git cherry-pick --abort; git status -s", "x")
	})
	t.Run("undo", func(t *testing.T) {
		r := newGitRig(t, "")
		r.sh("box", "save a")
		before := r.now().Source
		after := r.commit(false).Tree
		r.sh("source", "git branch u HEAD~")
		r.write("source", sure(r.Undo(t.Context(), before, after, r.read("source"))).Tree)
		r.prints("source", "git fsck --no-dangling; git status -s; git log -g --format=%s; git branch --format='%(subject)' | xargs", "first\nfirst first")
	})
}

func TestPulledChangesSurviveCheckoutInTheSandbox(t *testing.T) {
	r := newGitRig(t, "")
	r.sh("source", "line f 1 u; git commit -qam u")
	r.said(r.update(), "", "")
	r.sh("box", "git checkout -q .")
	r.said(r.commit(false), "", "")
	r.prints("source", "git status --short; head -1 f", "u")
}

func TestForcedCommitKeepsBothHistories(t *testing.T) {
	for name, agent := range map[string]string{"on the branch": "save a", "detached": "git switch -q --detach; save a"} {
		t.Run(name, func(t *testing.T) {
			r := newGitRig(t, "")
			r.sh("source", "save u")
			r.sh("box", agent)
			r.said(r.commit(true), "", "kept as refs/snapfs/box-")
			r.prints("source", "git status -s; git for-each-ref --format='%(subject)' | xargs; git log -g --format=%s | xargs", "?? a\nu a\nu first")
			r.said(r.commit(false), ".git", "")
			r.update()
			r.said(r.commit(false), "", "")
			r.prints("source", "git status -s; git rev-list --count HEAD", "4")
		})
	}
}

func TestUpdateRefusesWhatGitCannotJoin(t *testing.T) {
	for name, c := range map[string]struct{ setup, user, agent, want string }{
		"rebase":          {"", "save u", "save a; git rebase -q -x false HEAD~ || true", "the sandbox has a merge, rebase"},
		"unmerged":        {"", "line f 1 x; git stash -q; line f 1 u; git commit -qam u; git stash pop || true", "save a", "the source has unmerged"},
		"damaged index":   {"", "save u", "echo x >.git/index", "cannot be read"},
		"an older branch": {"git branch old; save s", "save u", "git switch -q old; save a", "same branch"},
		"a moved branch":  {"git branch x", "git branch -f x $(git commit-tree -m u -p x x^{tree})", "git switch -q x", "same branch"},
		"nesting branch":  {"", "git switch -qc x", "git branch x/y; save a", "cannot stand beside"},
		"damaged HEAD":    {"git switch -q --detach", "save u", "echo --help >.git/HEAD", "names no commit"},
		"lost objects":    {"", "save u", "save a; rm -rf .git/objects", "git rev-parse"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newGitRig(t, c.setup)
			r.sh("source", c.user)
			r.sh("box", c.agent)
			r.said(r.commit(false), ".git", "")
			if _, err := r.Update(t.Context(), r.now()); !errors.Is(err, ErrGitState) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("update: %v", err)
			}
			if left := sure(os.ReadDir(r.TempDir)); len(left) > 0 {
				t.Errorf("left behind: %v", left)
			}
		})
	}
}

func TestNestingBranchIsNeverDeleted(t *testing.T) {
	r := newGitRig(t, "")
	r.sh("source", "git branch x/y")
	r.sh("box", "git branch x")
	r.said(r.update(), "", "cannot stand beside")
	r.sh("box", "git branch -m x z")
	r.said(r.commit(false), "", "")
	r.prints("source", "git branch --format='%(refname:short)' | xargs", "main x/y z")
}

func TestDeletedRepository(t *testing.T) {
	r := newGitRig(t, "git init -q n; (cd n; save s)")
	r.sh("source", "cd n; git gc -q")
	r.sh("box", "rm -rf n")
	s := r.now()
	if tree := sure(r.Update(t.Context(), s)).Tree; tree != s.Sandbox {
		t.Error("a repacking brought a deleted repository back")
	}
	out := r.commit(false)
	if r.said(out, "", "n/.git is deleted"); r.at(out.Tree, "n").Exists() {
		t.Error("the repository is still in the tree")
	}
	r.prints("source", "find . -path './n*'", "")
}

func TestDeletedRepositoryWithNewWork(t *testing.T) {
	r := newGitRig(t, "git init -q n; (cd n; save s)")
	r.sh("source", "cd n; git commit -q --allow-empty -m u")
	r.sh("box", "rm -rf n")
	s := r.now()
	r.said(sure(r.Undo(t.Context(), s.Sandbox, s.Base, s.Source)), "", "changed again")
	r.said(sure(r.Update(t.Context(), s)), "n/.git", "")
	r.said(r.commit(false), "n/.git", "")
	r.said(r.commit(true), "", "was not deleted")
	r.prints("source", "cd n; git log -1 --format=%s", "u")
}

func TestUndoOfGitSteps(t *testing.T) {
	r := newGitRig(t, "git branch x; git pack-refs --all")
	ctx := t.Context()
	r.sh("box", "echo a >a; git add a; git branch y")
	added := r.read("box")
	r.sh("box", "git commit -qm a; git branch -f y")
	out := sure(r.Undo(ctx, r.base, added, r.read("box")))
	r.said(out, "", "index have changed again")
	r.said(out, "", "y has moved again")
	r.write("box", out.Tree)
	r.prints("box", "git fsck; git status -s; git log -1 --format=%s", " D a\na")

	r.sh("box", "git branch -qD x")
	first := r.base
	landed := r.commit(false)
	undone := sure(r.Undo(ctx, first, landed.Tree, r.read("source")))
	r.said(undone, "", "")
	for _, c := range sure(Diff(ctx, r.Trees, first, undone.Tree, DiffOptions{})) {
		if !strings.HasPrefix(c.Path, ".git/objects/") {
			t.Errorf("after undo, %s is %s", c.Path, c.Status)
		}
	}

	// A base that moved again goes back all the same, so that the undone commits can land again.
	r.sh("box", "save b")
	r.commit(false)
	if base := sure(r.UndoBase(ctx, first, landed.Base, r.base)); sure(GitRewound(ctx, r.Trees, first, base)) {
		t.Error("the base's git state did not go back")
	}

	r.InPlace = true
	if out := sure(r.Undo(ctx, first, added, added)); r.at(out.Tree, ".git") != r.at(added, ".git") || r.at(out.Tree, "a").Exists() {
		t.Error("an undo in place touched git's directory, or not the files")
	}
}

func TestUndoOfARestoreNeverRewindsTheSource(t *testing.T) {
	r := newGitRig(t, "echo m >.gitignore; echo 1 >m; git branch x")
	old := r.base
	r.sh("source", "save u; echo u >m; git branch -f x")
	updated := r.update()
	r.write("box", old) // the restore, which takes the base back too
	r.sh("box", "save a; echo a >m; git branch -f x")

	out := sure(r.Undo(t.Context(), updated.Tree, old, r.read("box")))
	r.write("box", out.Tree)
	r.base = sure(r.UndoBase(t.Context(), updated.Base, old, old, out.Left...))
	r.said(r.commit(false), ".git", "source keeps its own")
	r.update()
	r.commit(false)
	r.prints("source", "cat m; git log --no-merges --format=%s | sort | xargs; git log -1 --format=%s x", "u\na first u\nu")
}

func TestQuestionsAboutGit(t *testing.T) {
	r := newGitRig(t, gitSubmodule+"; git clone -q . ../up; git remote add up ../up; echo s >h; git stash -q; echo t >h; git stash -q")
	ctx := t.Context()
	for _, c := range []struct {
		script               string
		work, moved, rewound bool
	}{
		{script: "true"},
		{script: "touch f; git status; echo x | git hash-object -w --stdin; (cd ../up; save n; git tag v1); git fetch -q up; git gc -q"},
		{script: "git tag mine", work: true},
		{script: "git stash drop -q stash@{1}", work: true},
		{script: "git config a.b c", work: true},
		{script: "git -C deps/lib commit -q --allow-empty -m x", work: true},
		{script: "git branch b", work: true, rewound: true},
		{script: "git rm -q --cached f", work: true, rewound: true},
		{script: "git commit -q --allow-empty -m x", work: true, moved: true, rewound: true},
		{script: "git switch -q --detach", work: true, moved: true, rewound: true},
		{script: "rm -rf .git", work: true, rewound: true},
	} {
		r.write("box", r.base)
		r.sh("box", c.script)
		tree := r.read("box")
		work := sure(Uncommitted(ctx, r.Trees, r.base, tree))
		moved, rewound := sure(SourceMoved(ctx, r.Trees, r.base, filepath.Join(r.home, "box"))), sure(GitRewound(ctx, r.Trees, r.base, tree))
		if (len(work) > 0) != c.work || moved != c.moved || rewound != c.rewound {
			t.Errorf("%s: uncommitted %q, moved %v, rewound %v", c.script, work, moved, rewound)
		}
	}
	if sure(SourceMoved(ctx, r.Trees, r.tree(nil), filepath.Join(r.home, "source"))) {
		t.Error("a base without a repository has moved")
	}
}
