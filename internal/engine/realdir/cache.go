package realdir

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// CacheRefs begins the ref of each import cache.
const CacheRefs = "import/"

// cache is the result of a directory's last import. The next import takes from
// Root each file whose size, times and inode number are still the same.
type cache struct {
	Root    snapshot.Entry `json:"root"`
	Started time.Time      `json:"started"`
	Files   int64          `json:"files"`
	// DotGits are the paths in Root whose last name is .git.
	DotGits []api.Text `json:"dot_gits,omitempty"`
}

// CacheRef names the import cache of dir. Imports with and without the ignored
// directories have one each, or they would read those again whenever they alternate.
func CacheRef(dir string, f record.Filter) string {
	if f.SkipsIgnoredDirs() {
		dir += "\x00" + string(record.IgnoredDirsMark)
	}
	return CacheRefs + cas.Sum([]byte(dir)).String()
}

// graftedCacheRef names the cache of the imports that read dir with its outside repository.
func graftedCacheRef(dir string, f record.Filter) string { return CacheRef(dir+"\x00.git", f) }

func (l *Locked) cacheRef(f record.Filter) string {
	if l.gitDir != "" {
		return graftedCacheRef(l.dir, f)
	}
	return CacheRef(l.dir, f)
}

// loadCache returns an empty cache if it cannot read one, which only slows an import.
func (d *Dirs) loadCache(ref string) (last cache) {
	h, ok := d.store.Ref(ref)
	if !ok || record.GetJSON(d.store, h, &last) != nil {
		return cache{}
	}
	return last
}

// wholeCache is loadCache, but returns an empty cache if the store has lost any
// of its tree. The new tree would lack the same, although dir still has it.
func (d *Dirs) wholeCache(ctx context.Context, dir, ref string, losses uint64) cache {
	last := d.loadCache(ref)
	if then, ok := d.checked.Load(ref); ok && then == losses {
		return last
	}
	err := d.host.Whole(ctx, last.Root)
	if err == nil {
		return last
	}
	if ctx.Err() == nil {
		notify.Notef(ctx, "warning: reading all of %s again, since the store's copy is damaged: %v", phrase.Quote(dir), err)
	}
	return cache{}
}

// Doubt has the next import read the files at paths, whatever their times say.
func (l *Locked) Doubt(f record.Filter, paths []string) (err error) {
	d, ref := l.dirs, l.cacheRef(f)
	last := d.loadCache(ref)
	if !last.Root.Exists() {
		return nil
	}
	edits := map[string]snapshot.Entry{}
	for _, path := range paths {
		file, err := d.trees.Find(last.Root, path)
		if err != nil {
			return err
		}
		if file.Type == snapshot.TypeFile {
			file.Ctime = snapshot.Time{}
			edits[path] = file
		}
	}
	before := last.Root
	if last.Root, err = d.trees.Edit(before, edits); err != nil {
		return err
	}
	d.Watches.revisit(ref, paths, before, last.Root)
	return record.PutJSON(d.store, ref, last)
}

// doubtPlan corrects a cache after a landing found that the file at moved was not
// as imported. The next import reads again all the files that plan changes.
func (d *Dirs) doubtPlan(ref string, plan changeset.Plan, moved string) (err error) {
	last := d.loadCache(ref)
	if last.Root != plan.From {
		// An import trusts no file of a cache that has no time.
		return record.PutJSON(d.store, ref, cache{Root: plan.From})
	}
	if last.Root, err = dirwrite.Doubted(d.trees, plan, moved); err != nil {
		return err
	}
	return record.PutJSON(d.store, ref, last)
}

// CachedTree returns the tree of the import cache that is stored as h.
func (d *Dirs) CachedTree(h cas.Hash) (snapshot.Entry, error) {
	var last cache
	err := record.GetJSON(d.store, h, &last)
	return last.Root, err
}

// DropCache forgets an import cache, so that the next import reads every file.
func (d *Dirs) DropCache(ref string) error {
	d.checked.Delete(ref)
	d.Watches.drop(ref)
	return d.store.DeleteRef(ref)
}

// DropUnusedCaches forgets the caches of directories that are neither a sandbox
// nor a sandbox's source, except those that are younger than keep.
func (d *Dirs) DropUnusedCaches(keep time.Duration) error {
	refs := d.store.Refs(CacheRefs)
	for _, rec := range d.host.Records() {
		delete(refs, CacheRef(rec.Source(), rec.State().Filter))
		delete(refs, graftedCacheRef(rec.Source(), rec.State().Filter))
		delete(refs, CacheRef(rec.Path(), rec.State().Filter))
	}
	for ref := range refs {
		if keep > 0 && time.Since(d.loadCache(ref).Started) < keep {
			continue
		}
		if err := d.DropCache(ref); err != nil {
			return err
		}
	}
	return nil
}
