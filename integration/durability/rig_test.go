package durability

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// smallPacks makes even a tiny store change packs often.
const smallPacks = 4 << 10

// A rig is an engine in this process, with its packs on a disk in memory.
// Its methods end the test on an error.
type rig struct {
	*engine.Engine
	t             *testing.T
	ctx           context.Context
	disk          *memfs.FS
	store, source string
	packSize      int64
	heard         *notes
}

type notes struct {
	mu   sync.Mutex
	text string
}

func (n *notes) add(text string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.text += text + "\n"
}

func (n *notes) mention(words string) bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return strings.Contains(n.text, words)
}

var (
	one = api.Target{Sandbox: "one"}
	two = api.Target{Sandbox: "two"}
)

// newRig makes the unmounted sandbox one, of a source that holds things. The
// store must be sound when the test ends.
func newRig(t *testing.T, things ...string) *rig {
	t.Helper()
	testenv.FUSE(t)
	r := &rig{t: t, disk: memfs.New(), store: t.TempDir(), source: t.TempDir(), packSize: smallPacks, heard: new(notes)}
	r.ctx = notify.To(context.Background(), notify.Listener{Note: r.heard.add})
	disktest.Write(t, r.source, things...)
	r.must(r.open())
	t.Cleanup(func() {
		defer func() { r.must(r.Close()) }()
		if !t.Failed() {
			r.sound()
		}
	})
	r.create("one")
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	disktest.Must(r.t, err)
}

func (r *rig) open() (err error) {
	r.Engine, err = engine.Open(r.store, engine.Options{Store: cas.Options{FS: r.disk, PackSize: r.packSize}})
	return err
}

// on returns a rig for another disk, not yet opened.
func (r *rig) on(disk *memfs.FS) *rig {
	c := *r
	c.Engine, c.disk, c.heard = nil, disk, new(notes)
	return &c
}

// stopped closes the engine, and returns a copy of its disk.
func (r *rig) stopped() *memfs.FS {
	r.t.Helper()
	r.must(r.Close())
	disk := r.disk.Restart(memfs.Drop, 0)
	r.must(r.open())
	return disk
}

// meanwhile does something to the disk while the engine is closed.
func (r *rig) meanwhile(do func()) {
	r.t.Helper()
	r.must(r.Close())
	do()
	r.must(r.open())
}

// abandon frees an engine without letting it write anything more.
func (r *rig) abandon() {
	r.disk.SetHook(func(string, string) error { return syscall.EIO })
	_ = r.Close() // it fails, by design
}

func (r *rig) create(name string) {
	r.t.Helper()
	r.must(errOf(r.Create(r.ctx, api.CreateRequest{Source: api.Text(r.source), Name: name})))
	r.must(errOf(r.Unmount(r.ctx, api.UnmountRequest{Target: api.Target{Sandbox: name}})))
}

func (r *rig) tryWrite(in api.Target, path, content string) error {
	return errOf(r.Write(r.ctx, api.FileRequest{Target: in, Path: api.Text(path)}, strings.NewReader(content)))
}

// save writes a file and takes a checkpoint.
func (r *rig) save(in api.Target, path, content string, tags ...string) {
	r.t.Helper()
	r.must(r.tryWrite(in, path, content))
	r.must(errOf(r.Checkpoint(r.ctx, api.CheckpointRequest{Target: in, Tags: tags})))
}

func (r *rig) tryRead(in api.Target, rev, path string) (string, error) {
	var b strings.Builder
	_, err := r.Read(r.ctx, api.FileRequest{Target: in, Rev: rev, Path: api.Text(path)}, &b)
	return b.String(), err
}

func (r *rig) holds(in api.Target, rev, path, want string) {
	r.t.Helper()
	got, err := r.tryRead(in, rev, path)
	r.must(err)
	if got != want {
		r.t.Fatalf("%s:%s of %s is %.40q, want %.40q", rev, path, in.Sandbox, got, want)
	}
}

// files returns the regular files of a state.
func (r *rig) files(in api.Target, rev string) (map[string]string, error) {
	var b bytes.Buffer
	if _, err := r.Tar(r.ctx, api.ExportRequest{Target: in, Rev: rev}, &b); err != nil {
		return nil, err
	}
	files := map[string]string{}
	for archive := tar.NewReader(&b); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		}
		r.must(err)
		if data, err := io.ReadAll(archive); header.Typeflag == tar.TypeReg {
			r.must(err)
			files[filepath.Clean(header.Name)] = string(data)
		}
	}
}

func (r *rig) log(of api.Target) []api.Checkpoint {
	r.t.Helper()
	log, err := r.Log(r.ctx, api.LogRequest{Target: of})
	r.must(err)
	return log
}

func (r *rig) tryRestore(in api.Target, rev string) error {
	return errOf(r.Restore(r.ctx, api.RestoreRequest{Target: in, Rev: rev}))
}

func (r *rig) check(req api.CheckRequest) api.Checked {
	r.t.Helper()
	checked, err := r.Check(r.ctx, req)
	r.must(err)
	return checked
}

func (r *rig) problems() []api.Problem { return r.check(api.CheckRequest{ReadData: true}).Problems }
func (r *rig) repair() []api.Problem   { return r.check(api.CheckRequest{Repair: true}).Problems }

func (r *rig) sound() {
	r.t.Helper()
	if problems := r.problems(); len(problems) > 0 {
		r.t.Fatalf("the store has problems: %+v", problems)
	}
}

func (r *rig) collect(req api.CollectRequest) api.Collected {
	r.t.Helper()
	collected, err := r.Collect(r.ctx, req)
	r.must(err)
	return collected
}

var (
	garbage   = api.CollectRequest{}
	allButNew = api.CollectRequest{OlderThanMS: new(int64(0))}
)

// packFiles returns the content of the packs and their indexes, by path.
func (r *rig) packFiles() map[string][]byte {
	r.t.Helper()
	dir := filepath.Join(r.store, "packs")
	names, err := r.disk.List(dir)
	r.must(err)
	files := map[string][]byte{}
	for _, name := range names {
		f, err := r.disk.Open(filepath.Join(dir, name))
		r.must(err)
		size, err := f.Size()
		r.must(err)
		files[filepath.Join(dir, name)], err = io.ReadAll(io.NewSectionReader(f, 0, size))
		r.must(errors.Join(err, f.Close()))
	}
	return files
}

func (r *rig) overwrite(path string, off int, with ...byte) {
	r.t.Helper()
	f, err := r.disk.Open(path)
	r.must(err)
	_, err = f.WriteAt(with, int64(off))
	r.must(errors.Join(err, f.Sync(), f.Close()))
}

// spoil flips a byte of each stored copy of text.
func (r *rig) spoil(text string) {
	r.t.Helper()
	text, spoiled := text[:min(len(text), 200)], 0
	for path, data := range r.packFiles() {
		for off := range data {
			if data[off] == text[0] && bytes.HasPrefix(data[off:], []byte(text)) {
				r.overwrite(path, off, ^data[off])
				spoiled++
			}
		}
	}
	if spoiled == 0 {
		r.t.Fatalf("no pack holds %.40q", text)
	}
}
