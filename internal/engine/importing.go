package engine

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/ignore"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// lastImport is the cache for the next import of a directory.
type lastImport struct {
	Root    snapshot.Entry `json:"root"`
	Started time.Time      `json:"started"`
	Files   int64          `json:"files"`
}

func importRef(dir string) string { return importRefs + cas.Sum([]byte(dir)).String() }

func (e *Engine) lastImport(ref string) (last lastImport) {
	if h, ok := e.store.Ref(ref); !ok || e.getRecord(h, &last) != nil {
		return lastImport{} // without its cache an import is only slower
	}
	return last
}

// importDir returns a real directory as a tree, reading only what changed
// since the last time.
func (e *Engine) importDir(ctx context.Context, dir string, exclude []api.Text) (snapshot.Entry, error) {
	ctx, release, err := e.holdDir(ctx, dir)
	if err != nil {
		return snapshot.Entry{}, err
	}
	defer release()
	if err := e.refuseIfHalfChanged(dir); err != nil {
		return snapshot.Entry{}, err
	}
	losses, before := e.store.Losses(), e.store.Size()
	ref := importRef(cacheName(dir, exclude))
	last := e.trustedImport(ctx, dir, ref, losses)
	skip := withIgnored(e.skipper(dir, exclude), dir, exclude)
	progress, done := importProgress(ctx, dir, last.Files, skip)
	got, err := e.trees.Import(ctx, dir, snapshot.ImportOptions{Previous: last.Root, PreviousTime: last.Started, Skip: skip, Progress: progress})
	done()
	if err != nil {
		return snapshot.Entry{}, err
	}
	noteWarnings(ctx, "warning: in "+phrase.Quote(dir)+":", got.Warnings)
	if got.Root != last.Root || got.Read > 0 {
		if err := e.putRecord(ref, lastImport{got.Root, got.Started, got.Files}); err != nil {
			return snapshot.Entry{}, err
		}
	}
	e.vouched.Store(ref, losses)
	if !last.Root.Exists() {
		err = e.noteImported(e.store.Size() - before)
	}
	return got.Root, err
}

// doubtImport corrects an import cache after a landing found that the file at
// moved was not as imported. The next import reads again all that plan changes.
func (e *Engine) doubtImport(ref string, plan dirwrite.Plan, moved string) (err error) {
	last := e.lastImport(ref)
	if last.Root != plan.From {
		return e.putRecord(ref, lastImport{Root: plan.From})
	}
	if last.Root, err = dirwrite.Doubted(e.trees, plan, moved); err != nil {
		return err
	}
	return e.putRecord(ref, last)
}

// vouched holds, by its ref, each import cache that was found whole, with the
// store's count of losses at that time.
type vouched struct{ sync.Map }

// trustedImport is lastImport, unless the store has lost any of it: the new
// tree would lack that too, although the directory still has it.
func (e *Engine) trustedImport(ctx context.Context, dir, ref string, losses uint64) lastImport {
	last := e.lastImport(ref)
	if then, ok := e.vouched.Load(ref); ok && then == losses {
		return last
	}
	if err := e.newTracer(ctx, e.has).tree(last.Root); err != nil {
		if ctx.Err() == nil {
			notify.Notef(ctx, "warning: reading all of %s again, since the store's copy is damaged: %v", phrase.Quote(dir), err)
		}
		return lastImport{}
	}
	return last
}

// skipper says what an import of dir leaves opaque: the store, the places of
// sandboxes, and what the user excluded.
func (e *Engine) skipper(dir string, exclude []api.Text) func(path string, isDir bool) bool {
	e.mu.Lock()
	places := append(e.placesLocked(), claim{path: e.dir})
	e.mu.Unlock()
	ours := map[string]bool{}
	for _, p := range places {
		if rel, ok := abspath.Below(dir, p.path); ok && rel != "" {
			ours[rel] = true
		}
	}
	if len(ours)+len(exclude) == 0 {
		return nil
	}
	rules := ignore.Parse([]byte(strings.Join(rawtext.Strings(exclude), "\n")))
	return func(path string, isDir bool) bool {
		excluded, _ := rules.Match(path, isDir)
		return excluded || ours[path]
	}
}

// importSource returns the sandbox's source as it is now.
func (s *sandbox) importSource(ctx context.Context) (snapshot.Entry, error) {
	if s.source() == "" {
		return snapshot.Entry{}, s.errNoSource()
	}
	tree, err := s.e.importDir(ctx, s.source(), s.now().Exclude)
	if errors.Is(err, fs.ErrNotExist) {
		err = api.Errorf(api.ErrNotFound, "the source %s is gone\nPut it back, or take the sandbox's files out with \"snapfs export\".",
			phrase.Quote(s.source()))
	}
	return tree, err
}

// ignoredDirs, among a sandbox's exclusions, stands for the directories that
// git ignores at the time of each import. As a pattern it is a comment.
const ignoredDirs api.Text = "#ignored directories"

// cacheName names the import cache of dir. Imports with and without the ignored
// directories keep one each, or they would read those again after each other.
func cacheName(dir string, exclude []api.Text) string {
	if slices.Contains(exclude, ignoredDirs) {
		return dir + "\x00" + string(ignoredDirs)
	}
	return dir
}

// withIgnored extends an import's skip as exclude asks.
func withIgnored(skip func(string, bool) bool, dir string, exclude []api.Text) func(string, bool) bool {
	if !slices.Contains(exclude, ignoredDirs) {
		return skip
	}
	ignored := changeset.IgnoredDirs(dir)
	return func(path string, isDir bool) bool { return skip(path, isDir) || isDir && ignored(path) }
}
