package snapshot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// MaxDepth is how deep [Store.Import] goes. A directory nested deeper becomes
// opaque, with a warning.
const MaxDepth = 1024

// ImportOptions adjusts [Store.Import]. Skip may be called concurrently.
type ImportOptions struct {
	// Previous and PreviousTime are the Root and Started of the last import of
	// this directory. Files that have not changed since are not read, so the
	// caller keeps Previous from the collector.
	Previous     Entry
	PreviousTime time.Time
	// Skip makes a path opaque.
	Skip func(path string, isDir bool) bool
	// GitDir, if set, is a directory to read in place of the .git file at the top.
	GitDir string
	// Progress is told the totals so far, one call at a time.
	Progress func(files, bytes int64)
	// Watcher, if set, spares the import a look at what has not changed. It must have
	// followed the import that gave Previous, with the same Skip, or know nothing.
	Watcher Watcher
}

// Imported is the result of [Store.Import].
type Imported struct {
	Root     Entry
	Started  time.Time
	Warnings []Warning
	Files    int64 // all but directories and opaque entries
	Read     int64 // regular files that were opened, not taken from Previous
	// DotGits are the paths whose last name is .git, in order.
	DotGits []string
	// Partial says that a [Watcher] spared the import some paths. Files and DotGits
	// then leave those out.
	Partial bool
}

// Warning names a path that was not handled in full, and why.
type Warning struct {
	Path, Reason string
}

// SortWarnings puts warnings in order of path, and drops repeated ones.
func SortWarnings(warnings []Warning) []Warning {
	slices.SortFunc(warnings, func(a, b Warning) int {
		return strings.Compare(a.Path+"\x00"+a.Reason, b.Path+"\x00"+b.Reason)
	})
	return slices.Compact(warnings)
}

// Import stores all that is in dir, which it never writes to. It follows no
// symlink below dir. Sandbox mounts and the kernel's pseudo filesystems become
// opaque without being touched; so does, with a warning, whatever cannot be
// read. Extended attributes are kept for files and directories. Git's lock files
// are left out, and a git directory is read so that its refs have their objects.
//
// If nothing changed since opts.Previous, the root is == and nothing is stored.
func (s *Store) Import(ctx context.Context, dir string, opts ImportOptions) (Imported, error) {
	if opts.Watcher == nil {
		opts.Watcher = noWatcher{}
	}
	im := s.newImporter(ctx, opts)
	root, err := im.run(dir)
	if err == nil && im.partial.Load() && im.links.unexplained {
		// The file's older name may be one that was passed over: no watch reports a new link there.
		opts.Watcher.Distrust("a hard link was made")
		opts.Previous, opts.PreviousTime = root, im.started
		im = s.newImporter(ctx, opts)
		root, err = im.run(dir)
	}
	if err != nil {
		return Imported{}, fmt.Errorf("import %s: %w", dir, err)
	}
	im.report()
	slices.Sort(im.dotGits)
	return Imported{
		Root: root, Started: im.started, Warnings: SortWarnings(im.warnings), Files: im.files.Load(), Read: im.read.Load(),
		DotGits: slices.Compact(im.dotGits), Partial: im.partial.Load(),
	}, nil
}

func (s *Store) newImporter(ctx context.Context, opts ImportOptions) *importer {
	return &importer{ctx: ctx, store: s, opts: opts, pool: fanout.New(fanout.DiskWorkers()), started: dirfd.Now()}
}

type importer struct {
	ctx    context.Context
	store  *Store
	opts   ImportOptions
	pool   *fanout.Pool
	mounts map[string]string // types by path
	inodes inodeMap
	links  linkTable

	started time.Time
	// partial says that some directory was not listed.
	partial atomic.Bool

	files, bytes, read atomic.Int64
	reporting          sync.Mutex // keeps calls of Progress apart

	mu       sync.Mutex // guards warnings and dotGits
	warnings []Warning
	dotGits  []string
}

func (im *importer) run(dir string) (Entry, error) {
	fd, err := dirfd.OpenRoot(dir)
	if err != nil {
		return Entry{}, err
	}
	defer fd.Close()
	st, err := fd.Stat()
	if err != nil {
		return Entry{}, err
	}
	if im.mounts, err = fd.Mounts(); err != nil {
		return Entry{}, fmt.Errorf("list the mounts in it: %w", err)
	}
	if err := im.addGitDirMounts(); err != nil {
		return Entry{}, err
	}
	im.inodes.home = dirfd.Device(&st)
	im.opts.Watcher.Begin()
	im.revisitMounts()
	root, err := im.walk(&sourceDir{fd: fd, dev: dirfd.Device(&st), local: fd.Local(), since: im.opts.PreviousTime}, im.entryOf("", &st), im.opts.Previous)
	if err = errors.Join(err, im.ctx.Err()); err != nil {
		return Entry{}, err
	}
	im.revisitMounts()
	im.opts.Watcher.End()
	return im.settleLinks(root)
}

// warn also has the next import look at path, and so warn again if need be.
func (im *importer) warn(path, reason string) {
	im.opts.Watcher.Revisit(path)
	im.mu.Lock()
	defer im.mu.Unlock()
	im.warnings = append(im.warnings, Warning{path, reason})
}

func (im *importer) count(e *Entry) {
	if e.Type == TypeFile {
		im.bytes.Add(e.Size)
	}
	const often, large = 64, 1 << 20
	if im.files.Add(1)%often == 0 || e.Size >= large {
		im.report()
	}
}

func (im *importer) report() {
	if im.opts.Progress != nil && im.reporting.TryLock() {
		defer im.reporting.Unlock()
		im.opts.Progress(im.files.Load(), im.bytes.Load())
	}
}

// untouchable reports whether a filesystem of this type must be left alone: we
// may be the ones who serve it, or it holds the kernel's state and no files.
func untouchable(fsType string) bool {
	switch fsType {
	case mounttab.Snapfs, "proc", "sysfs", "devtmpfs", "devpts", "cgroup", "cgroup2", "debugfs", "tracefs",
		"securityfs", "selinuxfs", "configfs", "pstore", "efivarfs", "bpf", "mqueue", "fusectl",
		"binfmt_misc", "nsfs", "autofs", "rpc_pipefs", "nfsd":
		return true
	}
	return false
}
