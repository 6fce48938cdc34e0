package remote

import (
	"fmt"
	"math/rand/v2"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// job mounts a small project as the sandbox "job", and chooses that.
func job(w *clitest.World) *clitest.World {
	w.In(w.Source).Sh(`mkdir -p src; seq 100 >src/a; echo b >b; echo .env >.gitignore`)
	w.Snapfs("mount", w.Source, w.Mount, "--name", "job")
	return w.With("SNAPFS_SANDBOX=job")
}

// pull pulls "job" to the world's mount point, and chooses that.
func pull(w *clitest.World, url string, flags ...string) *clitest.World {
	w.Snapfs(append([]string{"pull", url, "job", w.Mount}, flags...)...)
	return w.With("SNAPFS_SANDBOX=job")
}

func step(w *clitest.World, script string) { w.In(w.Mount).Snapfs("run", "--", "sh", "-ec", script) }

// noise writes a file that does not compress.
func noise(t *testing.T, path string, size int) {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(data)
	disktest.Must(t, os.WriteFile(path, data, 0o644))
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// ends checks how a program ended, and what it said.
func ends(t *testing.T, r clitest.Result, code int, phrases ...string) {
	t.Helper()
	for _, phrase := range append(phrases, "") {
		if r.Code != code || !strings.Contains(r.Stderr, phrase) {
			t.Fatalf("want exit status %d and %q, got %d:\n%s%s", code, phrase, r.Code, r.Stdout, r.Stderr)
		}
	}
}

// identical compares the histories of the chosen sandboxes, the files of every
// checkpoint, and what the mounts show.
func identical(t *testing.T, a, b *clitest.World) {
	t.Helper()
	log := clitest.JSON[[]api.Checkpoint](a, "log")
	equal(t, "the history", clitest.JSON[[]api.Checkpoint](b, "log"), log)
	for _, c := range log {
		export := fmt.Sprintf("snapfs export %d - | sha256sum", c.Number)
		equal(t, export, b.Sh(export), a.Sh(export))
	}
	equal(t, "the mount", disktest.List(t, b.Mount, disktest.Times), disktest.List(t, a.Mount, disktest.Times))
}

// roundTrip works on a, continues on b, and comes back.
func roundTrip(t *testing.T, a, b *clitest.World, url string) {
	a = job(a)
	step(a, `git init -q; git add .; git commit -qm one; echo TOKEN=1 >.env; echo k >old.pem; ln b hard; ln -s b soft; mkfifo pipe; truncate -s 200K holes`)
	step(a, `rm old.pem; seq 100000 >big; printf x >"$(printf 'odd\377')"`)
	a.Snapfs("checkpoint", "--tag", "ready", "-m", "prepared")
	a.In(a.Mount).Sh(`echo unsaved >late`)
	ends(t, a.Try("snapfs", "push", url), 0, "secrets", "\n  .env\n", "\n  old.pem\n")
	equal(t, "the remote's sandboxes", clitest.JSON[[]api.RemoteSandbox](b, "ls", url)[0].Name, "job")

	b = pull(b, url)
	identical(t, a, b)
	equal(t, "unsaved work", b.Snapfs("cat", "late"), "unsaved")

	step(b, `echo more >>hard; echo new >new; git add b new; git commit -qm two`)
	equal(t, "inode numbers in use twice", b.In(b.Mount).Sh(`find . ! -name hard -printf '%i\n' | sort | uniq -d`), "")
	b.Snapfs("checkpoint", "--tag", "done")
	if r := b.Try("snapfs", "push", url); r.Code != 0 || r.Stderr != "" {
		t.Fatalf("a push with no new secret: %+v", r)
	}
	equal(t, "the path that a pull prints", a.Snapfs("pull", url, "job"), a.Mount)
	identical(t, a, b)
	equal(t, "a pulled tag", a.Snapfs("cat", "done:b"), "b\nmore")
	a.Snapfs("commit")
	equal(t, "the source", a.In(a.Source).Sh(`cat new; git log --format=%s`), "new\ntwo\none")

	again := clitest.JSON[api.Transfer](b, "push", url)
	equal(t, "a push with nothing new", [2]any{again.UpToDate, again.Bytes}, [2]any{true, int64(0)})
}

// race has several machines push different steps at once.
func race(t *testing.T, url string, machines []*clitest.World, beforePush func()) {
	machines[0] = job(machines[0])
	machines[0].Snapfs("push", url)
	for i := range machines {
		if i > 0 {
			machines[i] = pull(machines[i], url)
		}
		step(machines[i], fmt.Sprintf("echo %d >who", i))
	}
	beforePush()
	results := make([]chan clitest.Result, len(machines))
	for i, w := range machines {
		results[i] = background(w, "push", url)
	}
	var winners []string
	for i := range machines {
		if r := <-results[i]; r.Code == 0 {
			winners = append(winners, fmt.Sprint(i))
		} else {
			ends(t, r, 3, "has checkpoints that this one lacks")
			ends(t, machines[i].Try("snapfs", "pull", url, "job"), 3, "each have checkpoints")
			equal(t, "the loser's work", machines[i].Snapfs("cat", "who"), fmt.Sprint(i))
		}
	}
	machines[0].Snapfs("pull", url, "job", "--name", "theirs")
	equal(t, "the winners", winners, []string{machines[0].Snapfs("cat", "-s", "theirs", "who")})
}

func background(w *clitest.World, args ...string) chan clitest.Result {
	result := make(chan clitest.Result, 1)
	go func() { result <- w.Try("snapfs", args...) }()
	return result
}
