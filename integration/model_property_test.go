package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// TestSandboxBehavesLikeADirectory does the same random things to a mount and to
// a plain directory, for which a checkpoint is a copy.
func TestSandboxBehavesLikeADirectory(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		testenv.EachSeed(t, 2, func(t *testing.T, rng *rand.Rand) {
			w := clitest.New(t)
			m := &mirror{t: t, w: w, rng: rng, name: "m", model: w.Outside + "/model"}
			m.operate(150, w.Source)
			w.Run("cp", "-a", w.Source, m.model)
			source := disktest.List(t, w.Source, everything)
			w.Snapfs("mount", w.Source, m.dir(), "--name", m.name)
			m.remember("0")

			events := []func(){m.checkpoint, m.checkpoint, m.checkpoint, m.restore, m.restore, m.restore, m.fork, m.remount, m.crash}
			for range 25 {
				m.operate(40, m.model, m.dir())
				pick(rng, events)()
			}
			m.operate(0, m.model, m.dir())
			mustMatch(t, "the source", disktest.List(t, w.Source, everything), source)

			w.Snapfs("commit", "-s", m.name)
			disktest.Must(t, disktest.Compare(m.model, w.Source, disktest.SystemXattrs))
		})
	})
}

// mirror keeps a sandbox and its model in step.
type mirror struct {
	t           *testing.T
	w           *clitest.World
	rng         *rand.Rand
	name, model string
	saved       []saved // the present sandbox's checkpoints
}

type saved struct {
	number string
	copy   string           // of the model
	exact  disktest.Listing // of the sandbox, whose times are its own
}

func (m *mirror) dir() string { return m.w.Root + "/" + m.name }

func (m *mirror) list() disktest.Listing { return disktest.List(m.t, m.dir(), everything) }

func (m *mirror) snapfs(command string, args ...string) string {
	m.t.Log(m.name, command, args)
	return m.w.Snapfs(append([]string{command, "-s", m.name}, args...)...)
}

func (m *mirror) operate(n int, dirs ...string) {
	options := fsmodel.Options{Seed: m.rng.Uint64(), Links: true, Xattrs: true, FIFOs: true, Mmap: true, Hold: true, Linux: true}
	runner := fsmodel.New(m.t, options, dirs...)
	defer runner.Release()
	runner.Check()
	runner.Run(n)
	runner.Check()
}

func (m *mirror) remember(number string) {
	s := saved{number, fmt.Sprint(m.model, "-", m.name, "-", number), m.list()}
	m.w.Run("cp", "-a", m.model, s.copy)
	m.saved = append(m.saved, s)
}

func (m *mirror) goBack(to saved) {
	disktest.Must(m.t, os.RemoveAll(m.model))
	m.w.Run("cp", "-a", to.copy, m.model)
	mustMatch(m.t, "the state of checkpoint "+to.number, m.list(), to.exact)
}

func (m *mirror) checkpoint() { m.remember(m.snapfs("checkpoint")) }

func (m *mirror) restore() {
	to := pick(m.rng, m.saved)
	m.snapfs("restore", to.number)
	m.goBack(to)
}

// fork goes on in the new sandbox.
func (m *mirror) fork() {
	from := pick(m.rng, m.saved)
	m.snapfs("fork", m.name+"f", m.dir()+"f", "--at", from.number)
	m.name, m.saved = m.name+"f", nil
	m.goBack(from)
	m.checkpoint()
}

func (m *mirror) remount() {
	m.survive(func() {
		m.snapfs("unmount")
		m.snapfs("mount")
	})
}

func (m *mirror) crash() {
	m.checkpoint()
	m.survive(func() {
		m.w.Kill(m.w.DaemonPID(), syscall.SIGKILL)
		m.snapfs("status")
	})
}

// survive checks that an event changes nothing, not even an inode's number.
func (m *mirror) survive(event func()) {
	before, err := disktest.Scan(m.dir(), disktest.Everything)
	disktest.Must(m.t, err)
	event()
	after, err := disktest.Scan(m.dir(), disktest.Everything)
	disktest.Must(m.t, err)
	disktest.Must(m.t, after.Check(before))
}
