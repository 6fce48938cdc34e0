package compat

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

var directoryStrategies = []string{"snapshot", "copy_on_write", "filesystem_copy", "overlay", "git_worktree", "none"}

// makeHistory makes the sandbox "box" at $M, or under the strategy none at $P.
// It gets most kinds of checkpoint, and work that is not committed.
const makeHistory = `
cd "$P"
mkdir dir
echo start >f
echo inner >dir/inner
echo doomed >doomed
echo '*.o' >.gitignore
ln -s f symlink
git init -q
git add .
git commit -qm start
cd "$WORK"

if [ "$STRATEGY" = none ]; then
	snapfs mount "$P" --name box --strategy none
else
	snapfs mount "$P" "$M" --name box --strategy "$STRATEGY"
fi
echo green >"$BOX/f"
snapfs checkpoint -m 'all is well' --tag green
snapfs run -- sh -c 'echo committed >f; echo built >a.o'
snapfs commit
snapfs run --tool failing -- sh -c 'echo x >undone; exit 3' || test $? = 3
snapfs undo
if [ "$STRATEGY" != none ]; then
	echo theirs >"$P/theirs"
	snapfs update
fi
snapfs run -- sh -c 'echo wrong >dir/inner'
snapfs restore green dir
snapfs run -- sh -c 'echo uncommitted >f; rm doomed; seq 100000 >big; echo true >tool; chmod +x tool'
`

// listFiles prints the names, modes, link targets and contents in the working
// directory, apart from git's own.
const listFiles = `
list() {
	find . -name .git -prune -o -mindepth 1 -printf '%p %y %m %l\n' | sort
	find . -name .git -prune -o -type f -exec sha256sum {} + | sort
}
`

// listHistory prints each checkpoint's id, kind and files.
const listHistory = listFiles + `
snapfs log --json | python3 -c '
import json, sys
for c in json.load(sys.stdin):
    print(c["number"], c["id"], c["kind"], c.get("tags"), c.get("message"), c.get("tool"), c.get("exit_code"))
' >"$T/log"
while read -r number rest; do
	echo "$number $rest"
	copy=$(mktemp -d)
	snapfs export "$number" - | tar -xpC "$copy"
	(cd "$copy" && list)
done <"$T/log"
`

// listPresent prints the sandbox's files, and what is not committed.
const listPresent = listFiles + `
(cd "$BOX" && list)
snapfs diff --name-status
`

// sandboxWorlds is like worlds, with the variables that the scripts above use.
func sandboxWorlds(t *testing.T, strategy string) (released, today *clitest.World) {
	t.Helper()
	needPython(t)
	released, today = worlds(t)
	box := today.Mount
	if strategy == "none" {
		box = today.Source
	}
	vars := []string{"SNAPFS_SANDBOX=box", "STRATEGY=" + strategy, "BOX=" + box}
	return released.With(vars...), today.With(vars...)
}

func TestReleasedStoresOpen(t *testing.T) {
	t.Parallel()
	for _, strategy := range directoryStrategies {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			upgrade(t, strategy, func(w *clitest.World) { w.Sh("snapfs daemon stop") })
		})
	}
}

// A daemon that is killed leaves its mounts behind, and its log without an index.
func TestReleasedStoresOpenAfterACrash(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"snapshot", "overlay"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			upgrade(t, strategy, func(w *clitest.World) { w.Kill(w.DaemonPID(), syscall.SIGKILL) })
		})
	}
}

// upgrade has the release work in a sandbox until end ends its daemon. Today's
// programs must then find everything as it was, and go on working with it.
func upgrade(t *testing.T, strategy string, end func(*clitest.World)) {
	released, today := sandboxWorlds(t, strategy)
	released.Sh(makeHistory)
	if strategy != "none" {
		released.Sh(`snapfs fork twin "$WORK/twin"; echo forked >"$WORK/twin/f"; sync "$WORK/twin/f"`)
	}
	// No checkpoint holds these two files.
	released.Sh(`echo unsaved >"$BOX/unsaved"; echo raw >"$BOX/"$'not-utf8\xff'; sync "$BOX/unsaved"`)
	history := released.Sh(listHistory)
	present := released.Sh(listPresent)
	end(released)

	today.Sh("snapfs fsck --read-data; snapfs mount")
	same(t, "the sandbox", today.Sh(listPresent), present)
	same(t, "the history", today.Sh(listHistory), history)
	today.Sh("snapfs gc")
	same(t, "the history after gc", today.Sh(listHistory), history)

	// The old checkpoints serve for new work.
	today.Sh(`snapfs checkpoint --tag upgraded; snapfs restore --force green`)
	same(t, "the restored file", today.Sh(`cat "$BOX/f"`), "green")
	today.Sh(`snapfs restore --force upgraded`)
	today.Sh(`snapfs run -- sh -c 'echo new >new'; snapfs run -- rm f; snapfs undo; snapfs commit`)
	same(t, "the source", today.Sh(`cd "$P"; test ! -e doomed; cat f unsaved new`), "uncommitted\nunsaved\nnew")
	if strategy != "none" {
		same(t, "the fork", today.Sh(`snapfs mount -s twin >/dev/null; cat "$WORK/twin/f"`), "forked")
		// The release did not record the identity of a sandbox's directory, so rm
		// deletes there only the files that the newest checkpoint holds.
		today.Sh(`snapfs checkpoint -s twin; snapfs rm --force -s twin; test ! -e "$WORK/twin/f"`)
	}
	today.Sh(`snapfs rm; test -e "$P/f"`)
}

func TestReleasedRemotesOpen(t *testing.T) {
	t.Parallel()
	released, _ := sandboxWorlds(t, "snapshot")
	_, today := sandboxWorlds(t, "snapshot")
	exchange(t, released, today)
	released.Sh("snapfs daemon stop")
}

func TestReleasePullsWhatIsPushedToday(t *testing.T) {
	t.Parallel()
	_, today := sandboxWorlds(t, "snapshot")
	released, _ := sandboxWorlds(t, "snapshot")
	// Each of these is recorded in its own way, and the release must read them all.
	exchange(t, today, released, `
		snapfs commit f
		snapfs undo "$(snapfs log --json -n 1 | python3 -c 'import json, sys; print(json.load(sys.stdin)[0]["number"])')"
		snapfs run --rollback-on-failure -- sh -c 'echo x >failed; exit 1' || test $? = 1
		snapfs checkpoint --tag latest
		snapfs restore green
		snapfs restore latest
	`)
	released.Sh("snapfs fsck --read-data; snapfs daemon stop")
}

func TestTheReleaseRefusesAnEncryptedRemote(t *testing.T) {
	t.Parallel()
	released, _ := worlds(t)
	must(t, os.CopyFS(released.Outside+"/remote", os.DirFS("../remote/testdata/format2/key")))
	released = released.With("REMOTE=" + released.Outside + "/remote")
	released.Sh(`snapfs mount $P --name box`)
	for _, command := range []string{"push -s box $REMOTE", "pull $REMOTE box --name copy", "ls $REMOTE"} {
		mentions(t, command, released.Sh("! snapfs "+command+" 2>&1"), "the remote has format 2")
	}
}

// exchange has one machine make a history and push it to a new remote. The other
// pulls it, adds a step and pushes that, and the first pulls the step.
func exchange(t *testing.T, first, second *clitest.World, moreHistory ...string) {
	t.Helper()
	remote := "REMOTE=" + first.Root + "/remote"
	first, second = first.With(remote), second.With(remote)
	first.Sh(makeHistory + strings.Join(moreHistory, "\n"))
	first.Sh(`echo unsaved >"$BOX/unsaved"; snapfs push "$REMOTE"`)

	second.Sh(`snapfs pull "$REMOTE" box "$M"`)
	same(t, "the pulled history", second.Sh(listHistory), first.Sh(listHistory))
	same(t, "the pulled sandbox", second.Sh(listPresent), first.Sh(listPresent))

	second.Sh(`snapfs run -- sh -c 'echo answer >answer'; snapfs push "$REMOTE"`)
	first.Sh(`snapfs pull "$REMOTE" box`)
	same(t, "the history that came back", first.Sh(listHistory), second.Sh(listHistory))
	same(t, "the file that came back", first.Sh(`cat "$BOX/answer"`), "answer")
}

func same(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is\n%s\n\nwant\n%s", what, got, want)
	}
}
