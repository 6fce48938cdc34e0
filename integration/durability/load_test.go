package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// A load keeps a daemon busy until it crashes, and remembers what it promised.
type load struct {
	t *testing.T
	w *clitest.World

	// over is set before the crash. What is acknowledged later may come from
	// the next daemon, or from a disk that is already off.
	over  atomic.Bool
	acks  chan struct{}
	seeds atomic.Int64

	mu       sync.Mutex
	promises []promise
}

// A promise is that a file holds noise(seed), now or in a checkpoint.
type promise struct {
	rev, path string
	seed      int
}

func sized(seed int) string { return noise(seed, 1+seed*7919%(150<<10)) }

func newLoad(t *testing.T, w *clitest.World) *load {
	disktest.Write(t, w.Source, "flip=0")
	w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
	w.Snapfs("mount", w.Source, w.Outside, "--name", "two")
	w.Sh(`echo -n 1 | snapfs write -s two flip; snapfs checkpoint -s two`)
	return &load{t: t, w: w}
}

func (l *load) promise(p promise) {
	if !l.over.Load() {
		l.mu.Lock()
		l.promises = append(l.promises, p)
		l.mu.Unlock()
		select {
		case l.acks <- struct{}{}:
		default:
		}
	}
}

func (l *load) snapfs(args ...string) (string, error) {
	r := l.w.Try("snapfs", args...)
	if r.Code != 0 {
		return "", fmt.Errorf("snapfs %s: %s", args, r.Stderr)
	}
	return strings.TrimSpace(r.Stdout), nil
}

// jobs write through root, which unlike a path cannot come to mean the bare
// mount point.
func (l *load) jobs(root *os.Root) []func(seed int) error {
	return []func(int) error{
		func(seed int) error {
			name := fmt.Sprint("synced", seed)
			f, err := root.Create(name)
			if err != nil {
				return err
			}
			_, err = f.WriteString(sized(seed))
			if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
				l.promise(promise{"", name, seed})
			}
			return err
		},
		func(seed int) error {
			if err := root.WriteFile("unsynced", []byte(sized(seed)), 0o644); err != nil {
				return err
			}
			number, err := l.snapfs("checkpoint", "-s", "one")
			if err == nil {
				l.promise(promise{number, "unsynced", seed})
			}
			return err
		},
		func(seed int) error {
			return errors.Join(root.WriteFile("scratch", []byte(noise(seed, 2<<20)), 0o644), root.Remove("scratch"))
		},
		func(seed int) error { return errOf(l.snapfs("restore", "-s", "two", fmt.Sprint(seed%2))) },
		func(int) error { return errOf(l.snapfs("gc")) },
	}
}

// run works until a random moment, and then calls crash.
func (l *load) run(rng *rand.Rand, crash func()) {
	root, err := os.OpenRoot(l.w.Mount)
	disktest.Must(l.t, err)
	defer root.Close()
	l.over.Store(false)
	l.acks = make(chan struct{})
	failed := make(chan struct{})
	fail := sync.OnceFunc(func() { close(failed) })
	var workers sync.WaitGroup
	defer workers.Wait()
	for _, job := range l.jobs(root) {
		workers.Go(func() {
			for !l.over.Load() {
				if err := job(int(l.seeds.Add(1))); err != nil && !l.over.Load() {
					l.t.Errorf("before the crash: %v", err)
					fail()
					return
				}
			}
		})
	}
	for range 1 + rng.IntN(30) {
		select {
		case <-l.acks:
		case <-failed:
		}
	}
	time.Sleep(time.Duration(rng.IntN(3000)) * time.Microsecond) // only to vary the moment
	l.over.Store(true)
	crash()
}

// verify checks the store, and the promises from one on.
func (l *load) verify(from int) {
	l.t.Helper()
	for _, s := range clitest.JSON[[]api.Sandbox](l.w, "ls") {
		equal(l.t, "whether "+s.Name+" is back "+s.Problem, s.Mounted && s.Problem == "", true)
	}
	l.w.Snapfs("fsck", "--read-data")
	for _, p := range l.promises[from:] {
		got, err := os.ReadFile(l.w.Mount + "/" + p.path)
		if p.rev != "" {
			got, err = l.w.Command("snapfs", "cat", "-s", "one", p.rev+":"+p.path).Output()
		}
		if string(got) != sized(p.seed) {
			l.t.Fatalf("%+v was acknowledged, and is lost: %v", p, err)
		}
	}
	log := clitest.JSON[[]api.Checkpoint](l.w, "log", "-s", "two")
	want := strings.TrimPrefix(log[len(log)-1].Message, "restore ")
	if got := l.w.Snapfs("cat", "-s", "two", "flip"); want != "" && got != want {
		l.t.Fatalf("after a restore of %s the file holds %s", want, got)
	}
}

// crashes runs that many rounds of load and crash, some at a time on a new
// store. prepare returns the world to work in, what crashes it, and what is to
// be done when all work has stopped.
func crashes(t *testing.T, few int, prepare func(*testing.T) (w *clitest.World, crash func(pid int), after func())) {
	const perStore = 20
	rounds := setting(t, "SNAPFS_TEST_CRASHES", few)
	for first := 0; first < rounds && !t.Failed(); first += perStore {
		t.Run(fmt.Sprint("from", first), func(t *testing.T) {
			w, crash, after := prepare(t)
			l, rng := newLoad(t, w), rand.New(rand.NewPCG(uint64(first), 0))
			for range min(perStore, rounds-first) {
				from, pid := len(l.promises), w.DaemonPID()
				l.run(rng, func() { crash(pid) })
				after()
				l.verify(from)
			}
			w.Snapfs("gc")
			l.verify(0)
			t.Logf("%d promises kept", len(l.promises))
		})
	}
}
