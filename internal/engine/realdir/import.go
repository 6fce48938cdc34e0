package realdir

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// skipFunc reports whether an import leaves a path unread. A nil one skips nothing.
type skipFunc = func(path string, isDir bool) bool

// Import is [Locked.Import] for a caller that does not hold the directory's lock.
func (d *Dirs) Import(ctx context.Context, dir string, f record.Filter) (snapshot.Entry, error) {
	l, err := d.Lock(ctx, dir)
	if err != nil {
		return snapshot.Entry{}, err
	}
	defer l.Unlock()
	return l.Import(ctx, f)
}

// Import returns the directory as a tree. It reads only the files that have
// changed since the last import. After [Dirs.LockSource] it is the sandbox's view.
func (l *Locked) Import(ctx context.Context, f record.Filter) (snapshot.Entry, error) {
	got, err := l.importReal(ctx, f)
	if err != nil || l.git == nil {
		return got.Root, err
	}
	return l.git.see(l.dirs.trees, got)
}

func (l *Locked) importReal(ctx context.Context, f record.Filter) (got snapshot.Imported, err error) {
	d := l.dirs
	if err := d.RefuseIfHalfChanged(withGitDir(l.dir, l.gitDir)...); err != nil {
		return got, err
	}
	losses, sizeBefore := d.store.Losses(), d.store.Size()
	ref := l.cacheRef(f)
	last := d.wholeCache(ctx, l.dir, ref, losses)
	got, err = l.read(ctx, f, last, losses)
	if err != nil {
		return got, err
	}
	NoteWarnings(ctx, "warning: in "+phrase.Quote(l.dir)+":", got.Warnings)
	if got.Root != last.Root || got.Read > 0 || len(got.DotGits) != len(last.DotGits) {
		if err := record.PutJSON(d.store, ref, cache{got.Root, got.Started, got.Files, rawtext.List(got.DotGits)}); err != nil {
			return got, err
		}
	}
	d.checked.Store(ref, losses)
	if last.Root.Exists() {
		return got, nil
	}
	if l.isSource && !f.SkipsIgnoredDirs() && time.Since(got.Started) > longImport {
		noteLargestIgnored(ctx, d.trees, l.dir, got.Root)
	}
	return got, d.host.Imported(d.store.Size() - sizeBefore)
}

// read imports the directory on top of its last import.
func (l *Locked) read(ctx context.Context, f record.Filter, last cache, losses uint64) (snapshot.Imported, error) {
	d := l.dirs
	// Sandboxes come and go meanwhile, and the watch must be told just what is left out.
	ours := d.ours()
	opts := snapshot.ImportOptions{Previous: last.Root, PreviousTime: last.Started, Skip: skipIn(l.dir, f, ours), GitDir: l.gitDir}
	on := basis{root: last.Root, gitDir: l.gitDir, skipped: l.describeSkip(f, ours), losses: losses}
	w := d.Watches.begin(l.cacheRef(f), l.dir, f, on)
	if w != nil {
		opts.Watcher = w.tree
	}
	if f.SkipsIgnoredDirs() {
		opts.Skip = orIgnoredDirs(opts.Skip, w.ignoredDirs(l.dir))
	}
	if l.gitDir != "" {
		opts.Skip = l.orUnneeded(opts.Skip, ours)
	}
	progress, stop := startProgress(ctx, l.dir, last.Files, opts.Skip)
	defer stop()
	opts.Progress = progress
	got, err := d.trees.Import(ctx, l.dir, opts)
	if err == nil && got.Partial {
		got.Files = max(got.Files, last.Files)
		got.DotGits, err = d.withRemaining(got.DotGits, rawtext.Strings(last.DotGits), got.Root)
	}
	if err != nil {
		return got, err
	}
	d.Watches.end(w, got.Root)
	return got, nil
}

// withRemaining adds to paths those of earlier that tree still has, and sorts them.
func (d *Dirs) withRemaining(paths, earlier []string, tree snapshot.Entry) ([]string, error) {
	for _, path := range earlier {
		e, err := d.trees.Find(tree, path)
		if err != nil {
			return nil, err
		}
		if e.Visible() {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths), nil
}

// describeSkip returns a text that changes with what an import leaves unread, git's
// ignore rules aside.
func (l *Locked) describeSkip(f record.Filter, ours []string) string {
	text := fmt.Sprintf("%q %q", f.Exclude, l.dirs.oursIn(l.dir, ours))
	if l.gitDir == "" {
		return text
	}
	return text + fmt.Sprintf(" %q %q", l.git.layout.Worktree, l.dirs.oursIn(l.gitDir, ours))
}

// ours lists the directories of the store and of the sandboxes.
func (d *Dirs) ours() []string { return append(d.host.Places(), d.storeDir) }

// oursIn lists, in order, the paths in dir of ours, except those inside the store.
func (d *Dirs) oursIn(dir string, ours []string) (paths []string) {
	store, _ := abspath.Below(dir, d.storeDir)
	for _, place := range ours {
		rel, ok := abspath.Below(dir, place)
		if ok && rel != "" && (store == "" || !strings.HasPrefix(rel, store+"/")) {
			paths = append(paths, rel)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Skip says what every import of dir leaves unread: the store, the directories
// of sandboxes, and what f.Exclude matches. It returns nil if that is nothing.
func (d *Dirs) Skip(dir string, f record.Filter) func(path string, isDir bool) bool {
	return skipIn(dir, f, d.ours())
}

// skipIn is [Dirs.Skip] for the given directories of the store and of sandboxes.
func skipIn(dir string, f record.Filter, places []string) skipFunc {
	ours := map[string]bool{}
	for _, place := range places {
		if rel, ok := abspath.Below(dir, place); ok && rel != "" {
			ours[rel] = true
		}
	}
	if len(ours)+len(f.Exclude) == 0 {
		return nil
	}
	rules := ignore.Parse([]byte(strings.Join(rawtext.Strings(f.Exclude), "\n")))
	return func(path string, isDir bool) bool {
		excluded, _ := rules.Match(path, isDir)
		return excluded || ours[path]
	}
}

// orIgnoredDirs extends skip to the directories that are ignored.
func orIgnoredDirs(skip skipFunc, ignored func(path string) bool) skipFunc {
	return func(path string, isDir bool) bool { return skip != nil && skip(path, isDir) || isDir && ignored(path) }
}

// countDelay is how long an import runs before its files are counted. Most
// imports are over sooner, and should not pay for a progress bar.
const countDelay = time.Second

// startProgress returns a function that reports an import's progress, and one to
// call when it ends. The total is lastTotal until the files have been counted.
func startProgress(ctx context.Context, dir string, lastTotal int64, skip skipFunc) (func(int64, int64), func()) {
	var total atomic.Int64
	total.Store(lastTotal)
	counting, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(countDelay, func() {
		if n, err := countFiles(counting, dir, skip); err == nil {
			total.Store(n)
		}
	})
	report := func(files, bytes int64) {
		notify.Advance(ctx, notify.Progress{Action: "importing", Files: files, Bytes: bytes, TotalFiles: total.Load()})
	}
	stop := func() {
		timer.Stop()
		cancel()
	}
	return report, stop
}

// countFiles counts the names under dir. It enters no mount, since this very
// process may be serving it.
func countFiles(ctx context.Context, dir string, skip skipFunc) (n int64, err error) {
	table, _ := mounttab.Own() // Where there is no mount table, snapfs mounts nothing.
	mounts := mounttab.Below(table, dir)
	err = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		rel, _ := abspath.Below(dir, path)
		if err != nil || rel == "" {
			return ctx.Err() // The import reports what cannot be read.
		}
		n++
		if d.IsDir() && (slices.Contains(mounts, path) || skip != nil && skip(rel, true)) {
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return n, err
}

// NoteWarnings lists warnings about paths under a headline, if there are any.
func NoteWarnings(ctx context.Context, headline string, warnings []snapshot.Warning) {
	if len(warnings) == 0 {
		return
	}
	lines := make([]string, len(warnings))
	for i, w := range warnings {
		lines[i] = phrase.Quote(w.Path) + ": " + w.Reason
	}
	notify.Notef(ctx, "%s%s", headline, phrase.List(lines))
}
