// Package fsmodel checks that directories behave alike. It applies the same
// seeded random file operations to each, and compares their results and trees.
// The first directory is the model, and should be a plain one.
package fsmodel

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// Options choose the operations. Their zero value makes directories, files and
// symlinks, changes, renames and removes them, and sets modes and times. No
// operation leaves its directory, or takes from the owner the right to use a file.
type Options struct {
	Seed uint64
	// Links adds hard links.
	Links bool
	// Xattrs adds extended attributes in the user namespace.
	Xattrs bool
	// FIFOs adds named pipes.
	FIFOs bool
	// Mmap adds reads and writes through shared mappings. They are safe in the
	// process that serves the mount.
	Mmap bool
	// Hold keeps some files open across operations, until [Runner.Release].
	Hold bool
	// Linux adds fallocate, copy_file_range, SEEK_DATA, O_TMPFILE and the flags
	// of renameat2, where the system has them.
	Linux bool
}

// Runner applies operations to directories.
type Runner struct {
	tb      testing.TB
	seed    uint64
	rand    *rand.Rand
	makers  []func(*Runner) op
	targets []*target
	// files and dirs are the model's, as of the operation being chosen.
	files, dirs []string
	history     []string
}

// target is one of the directories.
type target struct {
	root string
	held [3]*os.File
}

func (t *target) path(name string) string { return filepath.Join(t.root, name) }

// op is an operation. Its result must be the same in every directory.
type op struct {
	what  string
	apply func(t *target) (result string, err error)
}

// New returns a runner for directories that hold the same tree. With one
// directory, it just fills and changes it. Names that begin with a dot are left alone.
func New(tb testing.TB, opts Options, dirs ...string) *Runner {
	r := &Runner{tb: tb, seed: opts.Seed, rand: rand.New(rand.NewPCG(opts.Seed, 0)), makers: makers(opts)}
	for _, dir := range dirs {
		r.targets = append(r.targets, &target{root: dir})
	}
	tb.Cleanup(r.Release)
	return r
}

// Run applies n operations, and ends the test at the first that succeeds, fails
// or reads differently in two directories.
func (r *Runner) Run(n int) {
	r.tb.Helper()
	for range n {
		r.survey()
		o := r.makers[r.rand.IntN(len(r.makers))](r)
		want := outcome(o.apply(r.targets[0]))
		r.history = append(r.history, o.what+": "+want)
		for _, t := range r.targets[1:] {
			if got := outcome(o.apply(t)); got != want {
				r.fail(fmt.Errorf("%s in %s: got %s, want %s", o.what, t.root, got, want))
			}
		}
	}
}

func outcome(result string, err error) string {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	} else if err != nil {
		return err.Error()
	}
	return "ok " + result
}

// Check ends the test unless all the directories hold the same tree.
func (r *Runner) Check() {
	r.tb.Helper()
	for _, t := range r.targets[1:] {
		if err := disktest.Compare(r.targets[0].root, t.root, disktest.Links|disktest.LinkCounts|disktest.SystemXattrs); err != nil {
			r.fail(err)
		}
	}
}

// Note adds an event of the caller's to the history that a failure prints.
func (r *Runner) Note(event string) { r.history = append(r.history, event) }

// Release closes the files that are held open. Call it before a directory is
// restored or mounted again.
func (r *Runner) Release() {
	for _, t := range r.targets {
		for i := range t.held {
			t.release(i)
		}
	}
}

func (t *target) release(slot int) {
	if f := t.held[slot]; f != nil {
		_ = f.Close()
		t.held[slot] = nil
	}
}

func (r *Runner) fail(err error) {
	r.tb.Helper()
	const shown = 60
	r.tb.Fatalf("seed %d, after %d steps that end with\n  %s\n%v", r.seed, len(r.history),
		strings.Join(r.history[max(0, len(r.history)-shown):], "\n  "), err)
}

// survey lists the model, so that most operations hit something.
func (r *Runner) survey() {
	r.tb.Helper()
	r.files, r.dirs = r.files[:0], append(r.dirs[:0], ".")
	err := fs.WalkDir(os.DirFS(r.targets[0].root), ".", func(path string, d fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case strings.HasPrefix(d.Name(), ".") && d.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(d.Name(), "."):
		case d.IsDir():
			r.dirs = append(r.dirs, path)
		case d.Type().IsRegular():
			r.files = append(r.files, path)
		}
		return nil
	})
	if err != nil {
		r.fail(err)
	}
}

func pick[T any](r *Runner, from ...T) T { return from[r.rand.IntN(len(from))] }

// name is a path that may or may not exist.
func (r *Runner) name() string {
	return filepath.Join(pick(r, r.dirs...), pick(r, "a", "b", "c", "d", "e", "f g", "日本"))
}

// file is a regular file or, if there is none, a free name.
func (r *Runner) file() string {
	if len(r.files) == 0 {
		return "first"
	}
	return pick(r, r.files...)
}

// anything is a path of any type that most likely exists.
func (r *Runner) anything() string {
	if all := slices.Concat(r.files, r.dirs[1:]); len(all) > 0 && r.rand.IntN(4) > 0 {
		return pick(r, all...)
	}
	return r.name()
}

// offset favours small numbers and the edges of pages and blocks.
func (r *Runner) offset() int64 {
	const page, block = 4 << 10, 64 << 10
	near := pick[int64](r, -1, 0, 0, 1)
	return max(0, pick(r, 0, r.rand.Int64N(100), r.rand.Int64N(5)*page+near, r.rand.Int64N(4)*block+near, r.rand.Int64N(3*block)))
}

// data is text, noise or zeros, and never empty.
func (r *Runner) data() []byte {
	data := make([]byte, max(1, r.offset()))
	switch kind := r.rand.IntN(8); {
	case kind < 4:
		line := fmt.Sprintf("line %d\n", r.rand.Uint32())
		for i := range data {
			data[i] = line[i%len(line)]
		}
	case kind < 7:
		_, _ = rand.NewChaCha8([32]byte{byte(r.rand.Uint32()), byte(r.rand.Uint32())}).Read(data)
	}
	return data
}
