package snapshot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

// gitTries is how often a part of a git directory that keeps changing is read.
const gitTries = 50

func isGitDir(d *sourceDir) bool {
	if !gitpath.MayBeGitDir(d.path) {
		return false
	}
	_, err := d.fd.Lstat("HEAD")
	return err == nil
}

func (im *importer) noteDotGit(path string) {
	im.mu.Lock()
	defer im.mu.Unlock()
	im.dotGits = append(im.dotGits, path)
}

// isGrafted reports whether [ImportOptions.GitDir] is read in place of a name in d.
func (im *importer) isGrafted(d *sourceDir, name string) bool {
	return im.opts.GitDir != "" && d.depth == 0 && name == ".git"
}

func (im *importer) openDir(parent *sourceDir, name string) (dirfd.FD, error) {
	if im.isGrafted(parent, name) {
		return dirfd.OpenRoot(im.opts.GitDir)
	}
	return parent.fd.OpenDir(name)
}

// addGitDirMounts adds the mounts in [ImportOptions.GitDir] to those of the directory.
func (im *importer) addGitDirMounts() error {
	if im.opts.GitDir == "" {
		return nil
	}
	fd, err := dirfd.OpenRoot(im.opts.GitDir)
	if err != nil {
		return err
	}
	defer fd.Close()
	mounts, err := fd.Mounts()
	for path, fsType := range mounts {
		if im.mounts == nil {
			im.mounts = map[string]string{}
		}
		im.mounts[Join(".git", path)] = fsType
	}
	return err
}

// walkGit reads a git directory that git may be changing, without taking a lock.
// Git writes an object before anything names it, so the objects are read last.
func (im *importer) walkGit(d *sourceDir, old Entry) (Entry, error) {
	e, err := im.readSteady(d, old, checkoutStamp, func(d *sourceDir, old Entry) (Entry, error) {
		fd, err := d.fd.OpenDir(".") // a descriptor lists its directory only once
		if err != nil {
			return Entry{}, fromSource(err)
		}
		defer fd.Close()
		st, err := fd.Stat()
		if err != nil {
			return Entry{}, fromSource(err)
		}
		d.fd, d.postponed = fd, "objects"
		_, name := Split(d.path)
		return im.walk(d, im.entryOf(name, &st), old)
	})
	if err != nil {
		return e, err
	}
	before, err := im.store.Lookup(e, "objects")
	if err != nil {
		return e, err
	}
	objects, err := im.readSteady(d, before, packsStamp, func(d *sourceDir, old Entry) (Entry, error) {
		return im.child(d, "objects", &old)
	})
	if err != nil || objects == before || !objects.Exists() && !before.Exists() {
		return e, err
	}
	return im.store.EditDir(e, []Entry{objects})
}

// readSteady calls read until the directory's stamp is the same before and after.
// Each try builds on the last, and so reads only what has changed.
func (im *importer) readSteady(dir *sourceDir, old Entry, stamp func(dirfd.FD) string, read func(*sourceDir, Entry) (Entry, error)) (Entry, error) {
	since := dir.since
	for range gitTries {
		d := *dir
		d.since, since = since, dirfd.Now()
		before := stamp(dir.fd)
		// What is read must be at least as new as the stamp, and as all that was read before.
		im.opts.Watcher.Fence()
		e, err := read(&d, old)
		if err != nil || stamp(dir.fd) == before {
			return e, err
		}
		old = e
	}
	return Entry{}, fmt.Errorf("git keeps changing %q; try again when it has finished", dir.path)
}

// checkoutStamp changes when git replaces a file that must be read together with
// the refs. Otherwise a new commit could come with an old index, or a ref that is
// being packed be missed in both of its places.
func checkoutStamp(gitDir dirfd.FD) string {
	c := dirfd.Cursor{Root: gitDir}
	defer c.Close()
	var stamp strings.Builder
	paths := []string{"HEAD", "index", "packed-refs", "reftable/tables.list"}
	if dir, err := c.Dir("worktrees"); err == nil {
		worktrees, _ := dir.Names() // the walk reports a directory that cannot be listed
		for _, name := range worktrees {
			paths = append(paths, "worktrees/"+name+"/HEAD", "worktrees/"+name+"/index")
		}
	}
	for _, path := range paths {
		parent, name := Split(path)
		dir, err := c.Dir(parent)
		if err != nil {
			continue
		}
		if st, err := dir.Lstat(name); err == nil {
			fmt.Fprintln(&stamp, path, st.Ino, st.Size, st.Ctim)
		}
	}
	return stamp.String()
}

// packsStamp changes with a repack, which adds a pack before it deletes the other
// copies of its objects.
func packsStamp(gitDir dirfd.FD) string {
	c := dirfd.Cursor{Root: gitDir}
	defer c.Close()
	dir, err := c.Dir("objects/pack")
	if err != nil {
		return ""
	}
	names, _ := dir.Names() // the walk reports a directory that cannot be listed
	names = slices.DeleteFunc(names, func(name string) bool {
		return !strings.HasSuffix(name, ".pack") && !strings.HasSuffix(name, ".idx")
	})
	return strings.Join(names, "/")
}
