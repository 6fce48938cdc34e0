package changeset

import (
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/snapshot"
)

// build makes the git directory that was decided on.
func (m *gitMerge) build() (snapshot.Entry, error) {
	// whole holds the names that become theirs, or stay ours, as they are.
	whole := map[string]bool{"refs": true, "packed-refs": true}
	theirRefs, err := m.writeRefs()
	if err != nil {
		return m.dirs.ours, err
	}
	settled := map[string]snapshot.Entry{}
	err = m.Trees.DiffDir(m.dirs.ours, m.dirs.theirs, func(ours, theirs snapshot.Entry) (err error) {
		name := theirs.Name
		path := snapshot.Join(m.path, name)
		switch {
		case whole[name] && theirRefs, gitstate.InCheckout(name) && m.theirCheckout:
			settled[name], err = m.eachFile(path, trio{ours, ours, theirs}, m.unlessOursChanged)
		case name == "objects", strings.HasPrefix(name, "sharedindex.") && m.theirCheckout:
			// Against ours, not the base: a gc may have dropped what theirs now uses.
			if changed, err := m.theirsUseObjects(); err != nil || !changed {
				return err
			}
			settled[name], err = m.eachFile(path, trio{ours, ours, theirs}, m.addObject)
		}
		return err
	})
	if err != nil {
		return m.dirs.ours, err
	}
	dir, err := m.dir(m.path, m.dirs, func(path string, s trio) (snapshot.Entry, error) {
		switch name := s.theirs.Name; {
		case whole[name], name == "objects", gitstate.InCheckout(name), strings.HasPrefix(name, "sharedindex."), isGitLock(name):
			return s.ours, nil
		case name == "modules", name == "worktrees":
			return m.entry(path, s)
		}
		return m.eachFile(path, s, m.otherFile)
	}, settled)
	if err != nil {
		return m.dirs.ours, err
	}
	return m.writeFiles(dir)
}

// writeRefs plans the files for the refs of the result, or reports that theirs
// can be taken as they are.
func (m *gitMerge) writeRefs() (theirs bool, err error) {
	if !m.dirs.ours.Exists() {
		return true, nil
	}
	if !maps.Equal(m.refs, m.ours.Refs) && maps.Equal(m.refs, m.theirs.Refs) && maps.Equal(m.base.Refs, m.ours.Refs) {
		// A "git pack-refs" that has written packed-refs may still be deleting the
		// loose files, under no lock. Its packed-refs must then stay.
		packed, err := changedAt(m.Trees, m.dirs.base, m.dirs.ours, "packed-refs")
		if err != nil || !packed || m.purpose == forUpdate || m.purpose == forBase {
			return true, err
		}
	}
	texts, err := m.ours.RefFiles(m.refs)
	maps.Copy(m.texts, texts)
	return false, err
}

// theirsUseObjects reports whether theirs did anything that may need an object.
func (m *gitMerge) theirsUseObjects() (bool, error) {
	if same, err := m.theirs.SameCheckout(m.base); err != nil || !same || !maps.Equal(m.base.Refs, m.theirs.Refs) {
		return true, err
	}
	return changedAt(m.Trees, m.dirs.base, m.dirs.theirs, "objects", "logs")
}

func isGitLock(name string) bool { return strings.HasSuffix(name, ".lock") || name == "gc.pid" }

// eachFile merges part of a git directory with fn, leaving locks and caches be.
func (m *gitMerge) eachFile(path string, s trio, fn func(string, trio) (snapshot.Entry, error)) (snapshot.Entry, error) {
	_, name := snapshot.Split(path)
	switch {
	case isGitLock(name) || gitstate.IsCache(m.inside(path)) || dirwrite.IsEndpoint(s.theirs) || sameThroughout(s.base, s.theirs):
		return s.ours, m.ctx.Err()
	case s.ours.Type == snapshot.TypeOpaque || s.theirs.Type == snapshot.TypeOpaque:
		return s.ours, m.holdOpaque(path, s)
	case s.ours.IsDir() && !s.theirs.Exists() && snapshot.Within(m.inside(path), "objects"):
		return s.ours, nil
	case (s.ours.IsDir() || !s.ours.Exists()) && (s.theirs.IsDir() || !s.theirs.Exists()) && (s.ours.IsDir() || s.theirs.IsDir()):
		s.base, _ = partByType(s.base)
		return m.dir(path, s, func(path string, s trio) (snapshot.Entry, error) { return m.eachFile(path, s, fn) }, nil)
	}
	return fn(path, s)
}

// inside makes a path relative to the git directory.
func (m *gitMerge) inside(path string) string { return path[len(m.path)+1:] }

func (m *gitMerge) addObject(path string, s trio) (snapshot.Entry, error) {
	// The directories that a repository borrows objects from are only added to, as well.
	if name := m.inside(path); name == "objects/info/alternates" && bothRewrote(trio{ours: s.ours, theirs: s.theirs}) {
		return m.mergeLineSet(name, s, true)
	}
	if s.ours.Exists() {
		return s.ours, nil
	}
	return s.theirs, nil
}

func (m *gitMerge) unlessOursChanged(path string, s trio) (snapshot.Entry, error) {
	if changed, err := treeChanged(m.Trees, s.base, s.ours); err != nil || changed {
		return s.ours, err
	}
	return m.take(path, s.ours, s.theirs)
}

func (m *gitMerge) otherFile(path string, s trio) (snapshot.Entry, error) {
	name := m.inside(path)
	undoing := m.purpose == forUndo || m.purpose == forBase
	switch {
	case snapshot.Within(name, "lfs/objects"):
		return m.addObject(path, s)
	case (name == "config" || name == "config.worktree") && bothRewrote(s):
		return m.mergeConfig(path, s)
	case (name == "shallow" || name == "info/grafts") && !s.base.SameData(s.ours):
		return m.mergeLineSet(name, s, false)
	case m.refused && (name == "logs/HEAD" || name == "logs/"+m.ours.Head.Ref):
		return s.ours, nil
	case snapshot.Within(name, "logs") && name != gitstate.StashLog && !undoing &&
		s.ours.Type == snapshot.TypeFile && s.theirs.Type == snapshot.TypeFile:
		return m.joinLogs(name, s)
	case snapshot.Within(name, "logs"), isGitJotting(name):
		return m.unlessOursChanged(path, s)
	}
	return m.entry(path, s)
}

// isGitJotting reports whether a path in a git directory is something that git
// or a tool jots down and can do without, such as FETCH_HEAD or COMMIT_EDITMSG.
func isGitJotting(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return top == strings.ToUpper(top) || name == "info/refs" ||
		slices.Contains([]string{"gc.log", "gitk.cache", "rr-cache", "lfs"}, top)
}

func (m *gitMerge) joinLogs(name string, s trio) (snapshot.Entry, error) {
	base, ours, theirs, err := m.readEach(name)
	if err != nil {
		return s.ours, err
	}
	return m.Trees.WriteFile(s.ours, strings.NewReader(gitstate.JoinLogs(base, ours, theirs)))
}

// writeFiles puts the planned texts and files into the git directory.
func (m *gitMerge) writeFiles(dir snapshot.Entry) (snapshot.Entry, error) {
	files := map[string]snapshot.Entry{}
	maps.Copy(files, m.files)
	for path, text := range m.texts {
		var err error
		if files[path] = (snapshot.Entry{}); text != "" {
			if files[path], err = m.Trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile}, strings.NewReader(text)); err != nil {
				return dir, err
			}
		}
	}
	// New things belong to the directory's owner, and are as open as it is.
	newDir := snapshot.Entry{Type: snapshot.TypeDir, Perm: dir.Perm, UID: dir.UID, GID: dir.GID, Mtime: snapshot.TimeOf(m.Now)}
	edits := map[string]snapshot.Entry{}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		old, err := m.Trees.Find(dir, path)
		if err != nil {
			return dir, err
		}
		e := files[path]
		if old.SameData(e) || !e.Exists() && old.IsDir() {
			continue
		}
		if edits[path] = e; !e.Exists() {
			continue
		}
		e.Perm, e.UID, e.GID, e.Mtime = dir.Perm&0o666, dir.UID, dir.GID, newDir.Mtime
		if path == "index" && old.Exists() {
			e.Mtime = old.Mtime // git doubts the files that are no older than this
		}
		edits[path] = e
		for parent, _ := snapshot.Split(path); parent != ""; parent, _ = snapshot.Split(parent) {
			if e, err = m.Trees.Find(dir, parent); err != nil {
				return dir, err
			} else if !e.IsDir() {
				edits[parent] = newDir
			}
		}
	}
	return m.Trees.Edit(dir, edits)
}
