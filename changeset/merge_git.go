package changeset

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// isGitDirAt reports whether path is a git directory on any side: a .git, or
// that of a submodule or a worktree inside one.
func isGitDirAt(trees *snapshot.Store, path string, sides ...snapshot.Entry) (bool, error) {
	top, inside := gitDirOf(path)
	if !inside || top == path {
		return inside, nil
	}
	if !snapshot.Within(path, top+"/modules") && !snapshot.Within(path, top+"/worktrees") {
		return false, nil
	}
	for _, dir := range sides {
		if head, err := trees.Lookup(dir, "HEAD"); err != nil || head.Type == snapshot.TypeFile {
			return err == nil, err
		}
	}
	return false, nil
}

// leavesGit reports whether this merge must not touch the git directory at path.
func (g *treeMerge) leavesGit(path string) bool {
	if len(g.opts.Paths) > 0 && !g.InPlace {
		g.held = append(g.held, path)
		g.note(path, "%s stays uncommitted: only a whole commit changes a git directory.")
	}
	return len(g.opts.Paths) > 0 || g.InPlace
}

// checkBranch keeps a commit from landing on a branch that it was not made
// for, if the directory at path, which it changes, has a repository.
func (g *treeMerge) checkBranch(path string, s trio) error {
	path = snapshot.Join(path, ".git")
	dirs, err := g.child(s, ".git")
	if err != nil || !dirs.base.IsDir() || !dirs.ours.IsDir() || dirs.base.Content == dirs.ours.Content || g.InPlace {
		return err
	}
	var heads [3]gitstate.Head
	for i, dir := range []snapshot.Entry{dirs.base, dirs.ours, dirs.theirs} {
		if heads[i], err = gitstate.HeadIn(g.Trees, dir); err != nil {
			return err
		}
	}
	if now := heads[1].Ref; now != heads[0].Ref && now != heads[2].Ref {
		g.conflicts = slices.DeleteFunc(g.conflicts, func(c Conflict) bool { return c.Path == path })
		g.conflict(path, fmt.Sprintf("the source has switched from %s to %s", refLabel(heads[0].Ref), refLabel(now)))
	}
	return nil
}

func refLabel(ref string) string {
	return cmp.Or(strings.TrimPrefix(ref, "refs/heads/"), "a detached HEAD")
}

// gitMerge is the merge of one git directory.
type gitMerge struct {
	*treeMerge
	path               string
	dirs               trio
	base, ours, theirs *gitstate.State

	// refs are those of the result.
	refs map[string]string
	// diverged are the refs that both sides moved.
	diverged []string
	// theirCheckout says that the result has their HEAD, index and operation.
	theirCheckout bool
	// refused says that ours keeps its checkout although theirs changed too.
	refused bool
	// texts and files are written last, by path. An empty text removes one.
	texts map[string]string
	files map[string]snapshot.Entry
}

// gitDir merges a git directory by what it means.
func (g *treeMerge) gitDir(path string, s trio) (snapshot.Entry, error) {
	if g.leavesGit(path) {
		return s.ours, nil
	}
	if s.base.Exists() && (!s.ours.Exists() || !s.theirs.Exists()) {
		return g.deletedGitDir(path, s)
	}
	return g.inEitherFormat(path, s, func(files trio) (snapshot.Entry, error) { return g.mergeGitDir(path, files) })
}

func (g *treeMerge) mergeGitDir(path string, s trio) (_ snapshot.Entry, err error) {
	m := &gitMerge{treeMerge: g, path: path, dirs: s, texts: map[string]string{}}
	m.base, m.ours, err = readBoth(g.Trees, s.base, s.ours)
	if err == nil {
		m.theirs, err = gitstate.Read(g.Trees, s.theirs)
	}
	if err == nil {
		err = m.decide()
	}
	if err != nil {
		return s.ours, fmt.Errorf("%s: %w", notePath(path), err)
	}
	if g.purpose == forCommit {
		m.noteDeletedRefs()
	}
	return m.build()
}

// noteDeletedRefs names the branches, tags and stashes that the source loses.
// Their reflogs go with them, and a summary only counts git's files.
func (m *gitMerge) noteDeletedRefs() {
	const shown = 8
	var gone []string
	for _, name := range slices.Sorted(maps.Keys(m.ours.Refs)) {
		own := strings.HasPrefix(name, "refs/heads/") || strings.HasPrefix(name, "refs/tags/") || name == gitstate.StashRef
		if own && m.refs[name] == "" {
			gone = append(gone, fmt.Sprintf("%s (was %.12s)", notePath(refLabel(name)), m.ours.Refs[name]))
		}
	}
	if len(gone) > shown {
		gone = append(gone[:shown], fmt.Sprintf("and %d more", len(gone)-shown))
	}
	if len(gone) > 0 {
		m.note(m.path, "In %s, the commit deletes %s.", strings.Join(gone, ", "))
	}
}

func (g *treeMerge) deletedGitDir(path string, s trio) (snapshot.Entry, error) {
	survivor := s.ours
	if !survivor.Exists() {
		survivor = s.theirs
	}
	work, err := gitWork(g.Trees, path, s.base, survivor)
	switch {
	case err != nil || !s.ours.Exists() && (!work || !survivor.Exists() || g.purpose == forBase):
		return s.ours, err
	case !work && g.purpose == forCommit:
		g.note(path, "The git repository %s is deleted, as it was in the sandbox.")
	case !work || g.purpose == forBase:
	case g.purpose == forUndo:
		g.held = append(g.held, path)
		g.note(path, "%s has changed again since, so it was left as it is.")
		return s.ours, nil
	case !g.conflict(path, "a repository that one side deleted and the other worked in"):
		return s.ours, nil
	case s.ours.Exists():
		g.held = append(g.held, path)
		g.note(path, "%s was not deleted: the source has new work in it.")
		return s.ours, nil
	}
	return g.take(path, s.ours, s.theirs)
}

// decide settles the refs and the checkout of the result.
func (m *gitMerge) decide() error {
	m.refs, m.diverged = gitstate.MergeRefs(m.base.Refs, m.ours.Refs, m.theirs.Refs)
	if err := m.mergeStashes(); err != nil {
		return err
	}
	m.diverged = slices.DeleteFunc(m.diverged, m.settleRef)
	both, err := m.chooseCheckout()
	switch {
	case err != nil:
		return err
	case m.purpose == forBase:
		m.rewindBase(both)
	case !both && len(m.diverged) == 0:
	case m.purpose == forUpdate:
		return m.pull(both)
	case m.purpose == forCommit:
		m.refusePush(both)
	default:
		m.leaveChanged(both)
	}
	return nil
}

// leaveChanged is an undo's answer to later git work.
func (m *gitMerge) leaveChanged(both bool) {
	if both {
		m.keepCheckout()
		m.held = append(m.held, m.path+"/HEAD", m.path+"/"+m.ours.Head.Ref)
		m.note(m.path, "In %s, HEAD, its branch and the index have changed again since, so they were left as they are.")
	}
	for _, name := range m.diverged {
		if !both || name != m.ours.Head.Ref {
			m.held = append(m.held, m.path+"/"+name)
			m.note(m.path, "In %s, %s has moved again since, so it was left as it is.", refLabel(name))
		}
	}
}

// rewindBase reverses in the base just what the undo of the files reversed,
// even where the base has moved again since.
func (m *gitMerge) rewindBase(both bool) {
	m.theirCheckout = (both || m.theirCheckout) && !m.left[m.path+"/HEAD"]
	for _, name := range m.diverged {
		m.setRef(name, m.theirs.Refs[name])
	}
	for path := range m.left {
		if name, ok := strings.CutPrefix(path, m.path+"/"); ok && strings.HasPrefix(name, "refs/") {
			m.setRef(name, m.ours.Refs[name])
		}
	}
}

// chooseCheckout takes the checkout of the side that changed it, or reports that
// both did.
func (m *gitMerge) chooseCheckout() (both bool, err error) {
	keep, err := m.theirs.SameCheckout(m.base)
	if err == nil && !keep {
		keep, err = m.theirs.SameCheckout(m.ours)
	}
	chosen := m.ours.Head
	if err == nil && !keep {
		m.theirCheckout, err = m.ours.SameCheckout(m.base)
		chosen, both = m.theirs.Head, !m.theirCheckout
	}
	// The branch that one side checked out may have been moved by the other.
	if chosen.Ref != "" && (m.refs[chosen.Ref] != chosen.ID || slices.Contains(m.diverged, chosen.Ref)) {
		both, m.theirCheckout = true, false
	}
	return both, err
}

// settleRef decides a diverged ref if no commit is at stake.
func (m *gitMerge) settleRef(name string) (settled bool) {
	ours, theirs := m.ours.Refs[name], m.theirs.Refs[name]
	switch {
	case m.purpose == forUndo || m.purpose == forBase:
		return false
	case strings.HasPrefix(name, "refs/remotes/"):
		// The source's view of a remote is the one that the user relies on.
		if m.purpose == forUpdate {
			m.setRef(name, theirs)
		}
		return true
	case ours == "":
		return m.setRef(name, theirs)
	}
	return theirs == ""
}

// setRef sets or removes a ref of the result, unless another is in its way.
func (m *gitMerge) setRef(name, value string) bool {
	switch {
	case value == "":
		delete(m.refs, name)
	case m.refs[name] == "" && gitstate.Nests(m.refs, name):
		return false
	default:
		m.refs[name] = value
	}
	return true
}

func (m *gitMerge) keepCheckout() {
	m.refused = true
	if branch := m.ours.Head.Ref; branch != "" {
		maps.DeleteFunc(m.refs, func(name, _ string) bool { return snapshot.Within(name, branch) || snapshot.Within(branch, name) })
		m.setRef(branch, m.ours.Head.ID)
	}
}

// keepCommit gives a commit of the sandbox a ref of its own, and says so.
func (m *gitMerge) keepCommit(id, what string) {
	ref := gitstate.KeepRef(m.Name, id)
	m.refs[ref] = id
	m.note(m.path, "In %s, %s is kept as %s.", what, ref)
}

// refusePush is a commit's answer to git work on both sides.
func (m *gitMerge) refusePush(both bool) {
	reason := "HEAD, its branch or the staged content changed on both sides"
	if !both {
		reason = refLabel(m.diverged[0]) + " moved on both sides"
	}
	m.conflict(m.path, reason)
	m.held = append(m.held, m.path)
	if both {
		m.keepCheckout()
	}
	if !m.opts.Force {
		return
	}
	if id := m.theirs.Head.ID; both {
		m.note(m.path, "In %s, the source's HEAD, branch and index stay as they are.")
		if id != "" && id != m.base.Head.ID && id != m.ours.Head.ID && !slices.Contains(m.diverged, m.theirs.Head.Ref) {
			m.keepCommit(id, "the sandbox's HEAD")
		}
	}
	for _, name := range m.diverged {
		m.keepCommit(m.theirs.Refs[name], "the sandbox's "+refLabel(name))
	}
}

// mergeStashes merges the list of stashes, if both sides changed it.
func (m *gitMerge) mergeStashes() error {
	base, ours, theirs, err := m.readEach(gitstate.StashLog)
	if err != nil || slices.Equal(base, ours) || slices.Equal(base, theirs) {
		return err
	}
	log, newest := gitstate.MergeStashes(base, ours, theirs)
	m.texts[gitstate.StashLog] = log
	m.setRef(gitstate.StashRef, newest)
	m.diverged = slices.DeleteFunc(m.diverged, func(name string) bool { return name == gitstate.StashRef })
	return nil
}

// readEach returns a file of the git directory as each side has it.
func (m *gitMerge) readEach(name string) (base, ours, theirs []byte, err error) {
	base, baseErr := m.base.ReadFile(name)
	ours, oursErr := m.ours.ReadFile(name)
	theirs, theirsErr := m.theirs.ReadFile(name)
	return base, ours, theirs, cmp.Or(baseErr, oursErr, theirsErr)
}
