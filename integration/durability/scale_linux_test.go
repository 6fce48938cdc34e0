package durability

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// A cost is what one phase of a job took: of the clock, and of the daemon.
type cost struct {
	phase     string
	wall, cpu time.Duration
	peakMiB   int
}

// A trial is one job at one size.
type trial struct {
	*clitest.World
	t     *testing.T
	size  int
	costs []cost
}

func (j *trial) measure(phase string, do func()) {
	j.Snapfs("ls")
	proc := fmt.Sprint("/proc/", j.DaemonPID())
	disktest.Must(j.t, os.WriteFile(proc+"/clear_refs", []byte("5"), 0)) // resets the peak
	cpu, start := j.cpuTime(proc), time.Now()
	do()
	c := cost{phase: phase, wall: time.Since(start), cpu: j.cpuTime(proc) - cpu}
	status, err := os.ReadFile(proc + "/status")
	disktest.Must(j.t, err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	disktest.Must(j.t, errOf(fmt.Sscan(peak, &c.peakMiB)))
	c.peakMiB >>= 10
	j.t.Logf("%s: %.2f s, %.2f s of processor, %d MiB", phase, c.wall.Seconds(), c.cpu.Seconds(), c.peakMiB)
	j.costs = append(j.costs, c)
}

func (j *trial) cpuTime(proc string) time.Duration {
	stat, err := os.ReadFile(proc + "/stat")
	disktest.Must(j.t, err)
	var user, system time.Duration
	disktest.Must(j.t, errOf(fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)))
	return (user + system) * 10 * time.Millisecond
}

func (j *trial) measureSh(phase, script string) { j.measure(phase, func() { j.Sh(script) }) }

func (j *trial) makeFiles(dir string, perDir int) {
	for i := range j.size {
		sub := fmt.Sprintf("%s/%d/%d", dir, i/perDir/100, i/perDir%100)
		if i%perDir == 0 {
			disktest.Must(j.t, os.MkdirAll(sub, 0o755))
		}
		disktest.Must(j.t, os.WriteFile(fmt.Sprintf("%s/file%d", sub, i), fmt.Appendf(nil, "the content of file %d\n", i), 0o644))
	}
}

// evict takes the files below dir out of the page cache. Otherwise a small
// source would be read from memory, and a large one perhaps from the disk.
func (j *trial) evict(dir string) {
	j.Sh("sync -f " + dir)
	disktest.Must(j.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		f, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) {
			return nil // A collection has merged that pack.
		} else if err != nil {
			return err
		}
		defer f.Close()
		return unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	}))
}

func (j *trial) editAndCount() {
	j.measureSh("edit, checkpoint, restore", `n=$(snapfs checkpoint); echo more >>m/0/0/file1; snapfs checkpoint; snapfs restore $n`)
	j.Sh(`snapfs daemon stop; snapfs mount -s one`)
	j.measure("find, cold", func() { equal(j.t, "the number of files", j.Sh("find m -type f | wc -l"), fmt.Sprint(j.size)) })
}

func (j *trial) mount() { j.Snapfs("mount", j.Source, j.Mount, "--name", "one") }

var jobs = []struct {
	name string
	full int
	run  func(j *trial)
}{
	{"files", 1_000_000, func(j *trial) {
		j.makeFiles(j.Source, 100)
		j.evict(j.Source)
		j.measure("mount", j.mount)
		j.editAndCount()
	}},
	{"one-directory", 100_000, func(j *trial) {
		j.mount()
		j.measure("create", func() { j.makeFiles(j.Mount, j.size); j.Snapfs("checkpoint") })
		j.editAndCount()
		j.measureSh("rm -r", "rm -r m/0; snapfs checkpoint")
	}},
	{"MiB-in-a-file", 10 << 10, bigFile},
	{"checkpoints", 100_000, manyCheckpoints},
	{"sandboxes", 200, func(j *trial) {
		(&trial{t: j.t, size: 1000}).makeFiles(j.Source, 100)
		j.mount()
		each := fmt.Sprintf("for i in $(seq %d); do ", j.size)
		j.measureSh("mount", each+"snapfs mount p t/$i --name s$i; done")
		j.measureSh("write, checkpoint", each+"seq $i 20000 >t/$i/f; snapfs checkpoint -s s$i; done")
		j.measureSh("read", each+"seq $i 20000 | cmp - t/$i/f; cat t/$i/0/0/* >/dev/null; done")
	}},
}

func bigFile(j *trial) {
	// No two blocks are alike, and none compresses.
	chunk := []byte(noise(1, 1<<20))
	stamped := func(i int) []byte {
		for off := 0; off < len(chunk); off += 64 << 10 {
			binary.LittleEndian.PutUint32(chunk[off:], uint32(i))
		}
		return chunk
	}
	j.mount()
	j.measure("write, checkpoint", func() {
		f, err := os.Create(j.Mount + "/big")
		for i := 0; i < j.size && err == nil; i++ {
			_, err = f.Write(stamped(i))
		}
		disktest.Must(j.t, err)
		f.Close()
		j.Snapfs("checkpoint")
	})
	if peak := j.costs[0].peakMiB; peak >= 512 {
		j.t.Errorf("the daemon took %d MiB", peak)
	}
	j.measureSh("edit, checkpoint, restore", `echo x | dd of=m/big bs=1 seek=9999 conv=notrunc; snapfs checkpoint; snapfs restore 1`)
	j.evict(j.Store + "/packs")
	j.measure("read, cold", func() {
		f, err := os.Open(j.Mount + "/big")
		disktest.Must(j.t, err)
		defer f.Close()
		got := make([]byte, len(chunk))
		for i := range j.size {
			if _, err := f.ReadAt(got, int64(i)<<20); string(got) != string(stamped(i)) {
				j.t.Fatalf("MiB %d differs: %v", i, err)
			}
		}
	})
	// The collector samples the blocks, and only the smaller file would still be in memory.
	j.evict(j.Store + "/packs")
}

func manyCheckpoints(j *trial) {
	j.mount()
	daemon := client.Client{Store: j.Store, NoStart: true}
	j.measure("edit, checkpoint", func() {
		for i := 1; i <= j.size; i++ {
			disktest.Must(j.t, os.WriteFile(j.Mount+"/f", fmt.Append(nil, i), 0o644))
			disktest.Must(j.t, errOf(client.Do(context.Background(), daemon, api.CallCheckpoint, api.CheckpointRequest{Target: one})))
		}
	})
	j.Sh(`snapfs daemon stop; snapfs mount -s one`)
	j.measure("restore 1", func() { equal(j.t, "the file", j.Sh("snapfs restore 1 >&2; cat m/f"), "1") })
	j.measure("log", func() { equal(j.t, "the length", len(clitest.JSON[[]api.Checkpoint](j.World, "log")), j.size+2) })
}

// TestScale fails if ten times the job takes much more than ten times the
// daemon's processor time or memory. The clock is only reported.
func TestScale(t *testing.T) {
	percent := setting(t, "SNAPFS_TEST_SCALE", 0)
	if percent == 0 {
		t.Skip("make scale runs it")
	}
	for _, job := range jobs {
		t.Run(job.name, func(t *testing.T) {
			var trials []*trial
			for _, size := range []int{job.full * percent / 1000, job.full * percent / 100} {
				t.Run(fmt.Sprint(size), func(t *testing.T) {
					j := &trial{World: clitest.New(t).With("SNAPFS_SANDBOX=one"), t: t, size: size}
					job.run(j)
					j.measureSh("gc", "snapfs gc")
					j.measureSh("fsck", "snapfs fsck")
					trials = append(trials, j)
				})
			}
			if len(trials) < 2 {
				return
			}
			for i, small := range trials[0].costs {
				large := trials[1].costs[i]
				fmt.Printf("| %s | %s | %.2f, %.2f | %.2f, %.2f | %d, %d |\n", job.name, small.phase,
					small.wall.Seconds(), large.wall.Seconds(), small.cpu.Seconds(), large.cpu.Seconds(), small.peakMiB, large.peakMiB)
				// Twice as much is left for noise and for the processor's caches.
				if large.cpu > 20*small.cpu+time.Second || large.peakMiB > 10*small.peakMiB {
					t.Errorf("%q grows faster than the job", small.phase)
				}
			}
		})
	}
}
