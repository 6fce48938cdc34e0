package changeset

import (
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
)

// pull is an update's answer to git work on both sides.
//
// What it cannot do fails the whole update. To bring in the files alone would
// let a "git rebase --abort" take them out again, and the next commit would then
// revert them in the source.
func (m *gitMerge) pull(both bool) error {
	if both {
		for i, s := range []*gitstate.State{m.ours, m.theirs} {
			obstacle, err := s.Obstacle()
			if err != nil {
				return err
			}
			if obstacle != "" {
				return fmt.Errorf("%w: it changed on both sides, and the %s %s, then update again",
					ErrGitState, []string{"sandbox", "source"}[i], obstacle)
			}
		}
	}
	scratch, err := gitstate.NewScratch(m.ctx, m.TempDir, m.Now, m.ours, m.theirs, m.base)
	if err != nil {
		return fmt.Errorf("%w: %w", ErrGitState, err)
	}
	var refusal error
	if both {
		refusal = m.joinCheckouts(scratch)
	}
	for _, name := range m.diverged {
		m.pullRef(scratch, name)
	}
	if err := scratch.Close(); err != nil {
		return fmt.Errorf("%w: %w", ErrGitState, err)
	}
	return refusal
}

// pullRef settles a ref that both sides moved and that is not checked out.
func (m *gitMerge) pullRef(scratch *gitstate.Scratch, name string) {
	ours, theirs := m.ours.Refs[name], m.theirs.Refs[name]
	isBranch := strings.HasPrefix(name, "refs/heads/")
	switch {
	case ours == "":
		// The base must not claim that the sandbox has it, and so has deleted it.
		m.held = append(m.held, m.path)
		m.note(m.path, "In %s, the source's %s cannot stand beside a name in the sandbox: rename that one and update again.", refLabel(name))
	case isBranch && scratch.Contains(ours, theirs):
	case isBranch && scratch.Contains(theirs, ours):
		m.refs[name] = theirs
	default:
		m.refs[name] = theirs
		m.keepCommit(ours, refLabel(name)+" moved on both sides and is now the source's; the sandbox's")
	}
}

func (m *gitMerge) joinCheckouts(scratch *gitstate.Scratch) error {
	base, ours, theirs := m.base.Head, m.ours.Head, m.theirs.Head
	head := ours
	if theirs.Ref != base.Ref {
		head = theirs
	}
	if ours.Ref != theirs.Ref && !m.joinableBranches(scratch, head) {
		return fmt.Errorf("%w: the sandbox is on %s and the source on %s, and each has moved; check out the same branch on both sides, then update again",
			ErrGitState, refLabel(ours.Ref), refLabel(theirs.Ref))
	}
	joined := scratch.Join(m.base, m.ours, m.theirs, "Merge the source into sandbox "+m.Name)
	if head.ID = joined.ID; head.Ref != "" && !m.setRef(head.Ref, head.ID) {
		return fmt.Errorf("%w: the source's branch %s cannot stand beside a name in the sandbox; rename that one, then update again",
			ErrGitState, refLabel(head.Ref))
	}
	m.diverged = slices.DeleteFunc(m.diverged, func(name string) bool { return name == head.Ref })
	m.texts["HEAD"], m.files = head.File(), joined.Files

	if head.Ref != ours.Ref {
		m.note(m.path, "In %s, the sandbox is now on %s, as the source is.", refLabel(head.Ref))
	}
	if joined.Merged {
		m.note(m.path, "In %s, both sides made commits: the sandbox now has a merge of them, %.12s.", joined.ID)
	}
	for _, path := range joined.Conflicts {
		m.note(path, "The commits conflict in %s: the merge commit has the source's version, and the working file is left to be committed.")
	}
	if joined.Unstaged != "" {
		m.keepCommit(joined.Unstaged, "staged content conflicts and the index has the source's; what the sandbox had staged")
	}
	return nil
}

// joinableBranches reports whether sides on two branches can meet on head's
// without it gaining commits that the working files know nothing of.
func (m *gitMerge) joinableBranches(scratch *gitstate.Scratch, head gitstate.Head) bool {
	for _, s := range []*gitstate.State{m.ours, m.theirs} {
		if id := s.Refs[head.Ref]; s.Head.Ref != head.Ref && id != "" && id != m.base.Refs[head.Ref] && id != head.ID {
			return false
		}
	}
	from, ours, theirs := m.base.Head.ID, m.ours.Head.ID, m.theirs.Head.ID
	if head.ID != from && (ours == from || theirs == from) || ours == theirs {
		return true
	}
	return scratch.Contains(ours, from) && scratch.Contains(theirs, from)
}
