package durability

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// fill writes to a file until it is refused, and returns why.
func fill(t *testing.T, path string) error {
	f, err := os.Create(path)
	disktest.Must(t, err)
	defer f.Close()
	for n := 1000; n < 2000 && err == nil; n++ {
		_, err = f.WriteString(noise(n, 256<<10))
	}
	return err
}

// exhaust lets another program take what room is left.
func (m image) exhaust() {
	m.Sh("for try in 1 2 3; do cat /dev/zero >>disk/filler || :; sync -f disk; done")
}

func fails(t *testing.T, w *clitest.World, words string, command ...string) {
	t.Helper()
	if r := w.Try("snapfs", command...); r.Code != 1 || !strings.Contains(r.Stderr, words) {
		t.Fatalf("snapfs %s: exit status %d, want 1 and %q in: %s", command, r.Code, words, r.Stderr)
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		m := newImage(t, "64M")
		m.Sh(`echo old >p/f; snapfs mount p m --name one; snapfs mount p other --name two
			echo saved >m/f; snapfs checkpoint -s one; echo theirs >other/f; snapfs checkpoint -s two`)

		refused(t, fill(t, m.Mount+"/big"), syscall.ENOSPC)
		fails(t, m.World, "Make room", "checkpoint", "-s", "one")
		equal(t, "what was saved", m.Sh(`cat m/f other/f; snapfs cat -s one 1:f; snapfs ls >/dev/null; snapfs log -s two >/dev/null`), "saved\ntheirs\nsaved")
		m.Sh(`snapfs rm --force -s one; snapfs gc; head -c 20M /dev/urandom >other/new; snapfs checkpoint -s two`)

		// Now it is not our data that fills the disk, and the daemon has to start on it.
		m.Sh(`rm other/new; snapfs checkpoint -s two; snapfs daemon stop`)
		m.exhaust()
		equal(t, "what was saved", m.Sh(`snapfs cat -s two f; snapfs mount -s two >/dev/null; cat other/f; snapfs fsck --read-data >/dev/null`), "theirs\ntheirs")
		m.exhaust()
		if freed := clitest.JSON[api.Collected](m.World, "gc", "--older-than", "0s").FreedBytes; freed < 19<<20 {
			t.Errorf("only %d bytes were freed", freed)
		}

		// What a writer was told is written is saved once there is room.
		m.exhaust()
		m.Sh(`echo unsaved >other/f`)
		refused(t, fill(t, m.Root+"/other/big"), syscall.ENOSPC)
		fails(t, m.World, "Make room", "unmount", "-s", "two")
		m.Sh(`rm disk/filler; sync -f disk; cp other/big t/big; snapfs checkpoint -s two; snapfs daemon stop; snapfs cat -s two big | cmp - t/big`)
		equal(t, "the file", m.Snapfs("cat", "-s", "two", "f"), "unsaved")
	})
}

func TestDeletingAFileMakesRoomOnAFullDisk(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		m := newImage(t, "64M")
		m.Sh(`snapfs mount p m; head -c 30M /dev/urandom >m/big; sync m/big`)
		m.exhaust()
		refused(t, fill(t, m.Mount+"/more"), syscall.ENOSPC)
		m.Sh(`cd m; rm big more; snapfs gc; head -c 20M /dev/urandom >next; snapfs checkpoint`)
	})
}

// scribble leaves every block of a file waiting to be saved.
func scribble(t *testing.T, path string, size int64) {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	disktest.Must(t, err)
	defer f.Close()
	for at := int64(0); at < size && err == nil; at += 32 << 10 {
		_, err = f.WriteAt([]byte("scribble"), at)
	}
}

func TestUnsavedDataDoesNotTakeTheCollectorsRoom(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		m := newImage(t, "64M")
		m.Sh(`snapfs mount p m --name one; snapfs mount p other --name two
			head -c 8M /dev/urandom >m/db; head -c 20M /dev/urandom >other/big; sync m/db other/big`)
		m.exhaust()
		scribble(t, m.Mount+"/db", 8<<20)
		m.Sh(`for try in 1 2 3 4 5; do snapfs gc; done`)
		m.Sh(`for try in 1 2 3 4 5 6; do head -c 700K /dev/urandom >other/$try || :; snapfs gc; done`)
		m.Sh(`rm -f other/*; snapfs gc; snapfs checkpoint -s one`)
	})
}

func TestTheDaemonDoesNotStopWithUnsavedData(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		m := newImage(t, "64M")
		m.Sh(`snapfs mount p m --name one; head -c 8M /dev/urandom >m/db; sync m/db`)
		m.exhaust()
		scribble(t, m.Mount+"/db", 8<<20)
		fails(t, m.World, "Make room", "daemon", "stop")
		m.Sh(`cp m/db t/db; rm disk/filler; sync -f disk; snapfs daemon stop; snapfs cat -s one db | cmp - t/db`)

		// A small change fits in the reserve.
		m.Sh(`snapfs mount -s one`)
		m.exhaust()
		equal(t, "the file", m.Sh(`echo small >m/f; snapfs daemon stop; snapfs cat -s one f`), "small")
	})
}

func TestCollectionNeedsLittleHeadroom(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		// Large, so that what ext4 calls free and never hands out exceeds the reserve.
		m := newImage(t, "1G")
		m.Sh(`fallocate -l 850M disk/ballast; snapfs mount p m --name one; snapfs mount p other --name two`)
		// Garbage and live data take turns, so that no pack can simply be deleted.
		for n := range 30 {
			disktest.Write(t, m.Root, fmt.Sprintf("m/%d=%s", n, noise(n, 1<<20)), fmt.Sprintf("other/%d=%s", n, noise(100+n, 1<<20)))
			m.Sh("sync m other")
		}
		m.exhaust()
		m.Snapfs("rm", "--force", "-s", "two")
		if size := clitest.JSON[api.Collected](m.World, "gc").StoreBytes; size > 31<<20 {
			t.Errorf("the store still takes %d bytes", size)
		}
		m.Sh(`snapfs daemon stop; snapfs mount -s one`)
		for n := range 30 {
			data, err := os.ReadFile(fmt.Sprint(m.Mount, "/", n))
			equal(t, fmt.Sprint("whether the file is whole ", err), string(data) == noise(n, 1<<20), true)
		}
	})
}

func TestAllowanceOnAMount(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w.Sh(`snapfs mount p m --name one --max-size 4M; snapfs mount p other --name two`)
	// Each sync stores a version that the next makes garbage.
	w.Sh(`for i in $(seq 12); do head -c 1M /dev/urandom >m/f; sync m/f; done; snapfs checkpoint -s one`)
	refused(t, fill(t, w.Mount+"/big"), syscall.EDQUOT)
	info, err := os.Stat(w.Mount + "/big")
	disktest.Must(t, err)
	if info.Size() < 2<<20 || info.Size() > 3<<20+256<<10 {
		t.Errorf("%d more bytes were admitted, want about 3 MiB", info.Size())
	}
	w.Sh(`head -c 8M /dev/urandom >other/big; snapfs checkpoint -s two; rm m/big`)
	// The kernel tells of a deleted file's end a little later.
	w.Eventually("the room is back", func() bool { return os.WriteFile(w.Mount+"/f", []byte(noise(1, 2<<20)), 0o644) == nil })
}

func TestDamageGivesReadersAnError(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "d/f="+noise(1, 1<<20), "sound=sound")
	w.Sh(`snapfs mount p m --name one; snapfs checkpoint -s one; snapfs daemon stop
		printf 'a few damaged bytes' | dd of="$(ls -S store/packs/* | head -n 1)" bs=1 seek=500000 conv=notrunc
		snapfs mount -s one; cat m/sound`)
	_, err := os.ReadFile(w.Mount + "/d/f")
	equal(t, fmt.Sprint("whether it is EIO: ", err), errors.Is(err, syscall.EIO), true)
	r := w.Try("snapfs", "fsck", "--read-data")
	equal(t, "whether the check says where: "+r.Stdout, r.Code == 1 && strings.Contains(r.Stdout, "sandbox one; checkpoints 0-1; its present files; path d/f"), true)
	w.Sh(`snapfs fsck --repair; cmp m/d/f p/d/f`)
}

func TestAnotherUserReachesNothing(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) {
		w := clitest.New(t)
		w.Sh(`mkdir -m 777 store; echo secret >p/.env; snapfs mount p m --name one`)
		for _, try := range []string{"ls store", "cat store/format", "cat m/.env", "snapfs cat -s one .env", "snapfs daemon stop"} {
			r := w.Try("setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups", "sh", "-c", try)
			if r.Code == 0 || !strings.Contains(strings.ToLower(r.Stderr), "denied") {
				t.Errorf("%s: exit status %d\n%s%s", try, r.Code, r.Stdout, r.Stderr)
			}
		}
		equal(t, "what is open to others", w.Sh(`find store -perm /077 ! -type s ! -type d; find store -maxdepth 0 -perm /077`), "")
	})
}
