package fusefs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
	"github.com/snapfs-go/snapfs/snapshot"
)

// seeds is how many seeds a property test tries. SNAPFS_SEEDS asks for more.
func seeds(quick int) uint64 {
	n, _ := strconv.Atoi(os.Getenv("SNAPFS_SEEDS"))
	return uint64(max(n, quick))
}

func TestAgainstPlainDirectory(t *testing.T) {
	for seed := range seeds(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { runModel(t, seed) })
	}
}

func (m *mounted) scan() disktest.Listing {
	m.Helper()
	tree, err := disktest.Scan(m.dir, disktest.Everything)
	m.check(err)
	return tree
}

func runModel(t *testing.T, seed uint64) {
	// Every other seed has so little memory that writers store blocks themselves.
	m := newMounted(t, []int64{64 << 20, 128 << 10}[seed%2])
	model := t.TempDir()
	m.check(os.Chmod(model, 0o755))
	ops := fsmodel.New(t, fsmodel.Options{Seed: seed, Links: true, Xattrs: true, FIFOs: true, Mmap: true, Hold: true, Linux: true}, model, m.dir)
	type saved struct {
		root snapshot.Entry
		seen disktest.Listing
		copy string
	}
	var history []saved
	random := rand.New(rand.NewPCG(seed, 1))
	for range 30 {
		ops.Run(random.IntN(40))
		switch event := random.IntN(7); {
		case event < 2:
			ops.Note("cut")
			m.checkLinks(m.cut())
		case event == 2 || len(history) == 0:
			ops.Note("checkpoint")
			s := saved{m.cut(), m.scan(), t.TempDir()}
			run(t, model, "cp -a . "+s.copy)
			history = append(history, s)
		case event < 5:
			ops.Note("swap")
			ops.Release()
			s := history[random.IntN(len(history))]
			m.checkLinks(m.swap(s.root))
			equal(t, "the cut after a swap", m.cut(), s.root)
			run(t, model, "rm -rf ./*; cp -a "+s.copy+"/. .")
			if random.IntN(2) == 0 {
				m.check(m.scan().Check(s.seen))
			}
		case event == 5:
			ops.Note("mount the same view again")
			ops.Release()
			m.unmount()
			m.mount()
		default:
			ops.Note("mount a new view")
			ops.Release()
			ops.Check()
			seen := m.scan()
			m.reload()
			if random.IntN(2) == 0 {
				m.check(m.scan().Check(seen))
			}
		}
	}
	ops.Check()
	ops.Release()
	m.reload()
	ops.Check()
}
