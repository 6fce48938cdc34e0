package changeset

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/snapshot"
)

var (
	// ErrNoPath reports a named path that is in neither of two states.
	ErrNoPath = errors.New("no such path")
	// ErrGitState reports an update that cannot join the git histories of the
	// sandbox and the source as they stand.
	ErrGitState = errors.New("cannot merge git's state")
)

// Merger works out what commit, update, undo and a partial restore make of
// trees. It writes to no sandbox and no source.
type Merger struct {
	Trees *snapshot.Store
	// NewIno gives an inode number or link id that was never used before.
	NewIno func() uint64
	// Now is the time that written files get.
	Now time.Time
	// TempDir is scratch space for running git.
	TempDir string
	// Name is the sandbox's, for refs/snapfs/ and conflict markers.
	Name string
	// InPlace says that the sandbox is the source itself, so that no git
	// directory may be touched.
	InPlace bool
	// UserRules has merges heed the global ignore rules of this process's user too.
	UserRules bool
}

// Sides are the three trees of a commit or an update.
type Sides struct{ Base, Sandbox, Source snapshot.Entry }

// Conflict is a path whose two changes cannot both be kept.
type Conflict struct{ Path, Reason string }

// Outcome is the result of a merge.
type Outcome struct {
	// Tree is the side that was merged into. Untouched entries are == its own.
	Tree snapshot.Entry
	// Base is the sandbox's next base. Undo and Take leave it absent.
	Base      snapshot.Entry
	Conflicts []Conflict
	// Notes are sentences for the user.
	Notes []string
	// Left lists the paths whose change was not made. An undo's are to be passed
	// to [Merger.UndoBase].
	Left []string
}

// CommitOptions narrow or force a commit.
type CommitOptions struct {
	// Paths limits the commit to these and all below them.
	Paths []string
	// Force lets the sandbox win conflicts.
	Force bool
}

// Commit returns what the source must become. With conflicts, nothing of the
// outcome is to be applied.
func (m Merger) Commit(ctx context.Context, s Sides, opts CommitOptions) (Outcome, error) {
	sandbox, err := m.onlyPaths(ctx, s.Base, s.Sandbox, opts.Paths)
	if err != nil {
		return Outcome{}, err
	}
	return m.merge(ctx, forCommit, opts, trio{s.Base, s.Source, sandbox})
}

// Update returns what the sandbox must become, with markers in the text files
// that conflict. The new base is the source, but for what was not brought in.
func (m Merger) Update(ctx context.Context, s Sides) (Outcome, error) {
	return m.merge(ctx, forUpdate, CommitOptions{}, trio{s.Base, s.Sandbox, s.Source})
}

// Undo returns present with the change from before to after reversed. With
// conflicts, nothing of the outcome is to be applied.
func (m Merger) Undo(ctx context.Context, before, after, present snapshot.Entry) (Outcome, error) {
	return m.merge(ctx, forUndo, CommitOptions{}, trio{after, present, before})
}

// UndoBase reverses a checkpoint's change to the base. A path whose change
// cannot be reversed is left out of the base: the two sides must then agree on
// it, or conflict, so no later commit can silently revert the user's edit.
//
// What the undo of the files left, as [Outcome.Left] lists it, is left here too.
// Otherwise undoing a restore could give the base an edit that the sandbox lacks.
func (m Merger) UndoBase(ctx context.Context, before, after, present snapshot.Entry, left ...string) (snapshot.Entry, error) {
	if present == after && len(left) == 0 {
		return before, nil
	}
	g := m.newMerge(ctx, forBase, CommitOptions{}, trio{after, present, before})
	g.left = map[string]bool{}
	for _, path := range left {
		g.left[path] = true
	}
	tree, err := g.entry("", g.roots)
	if err != nil {
		return snapshot.Entry{}, err
	}
	return m.splitLinks(tree)
}

func (m Merger) merge(ctx context.Context, purpose mergePurpose, opts CommitOptions, roots trio) (Outcome, error) {
	g := m.newMerge(ctx, purpose, opts, roots)
	if err := g.addUserRules(); err != nil {
		return Outcome{}, err
	}
	// Undo follows no rename: the base, which is reversed apart from the files,
	// might not follow the same one.
	if purpose != forUndo && len(opts.Paths) == 0 {
		if err := g.followRenames(); err != nil {
			return Outcome{}, err
		}
	}
	tree, err := g.entry("", g.roots)
	if err != nil {
		return Outcome{}, err
	}
	out := Outcome{Conflicts: onePerPath(g.conflicts), Notes: g.notes, Left: g.held}
	if out.Tree, err = m.stamp(ctx, roots.ours, tree); err != nil {
		return Outcome{}, err
	}
	if purpose == forUndo || purpose == forTake {
		return out, nil
	}
	if out.Base, err = m.splice(roots.theirs, roots.base, g.held); err == nil {
		out.Base, err = m.splitLinks(out.Base)
	}
	return out, err
}

// mergePurpose says which trees a merge's sides are:
//
//	purpose    base      ours     theirs
//	forCommit  the base  source   sandbox
//	forUpdate  the base  sandbox  source
//	forUndo    after     present  before
//	forBase    after     present  before   (each of them a base)
//	forTake    a base    sandbox  another sandbox
type mergePurpose int

const (
	forCommit mergePurpose = iota
	forUpdate
	forUndo
	forBase
	forTake
)

// trio is one path on the three sides. A merge gives ours with the change from
// base to theirs made in it.
type trio struct{ base, ours, theirs snapshot.Entry }

// treeMerge is one merge under way.
type treeMerge struct {
	Merger
	ctx     context.Context
	purpose mergePurpose
	opts    CommitOptions
	roots   trio
	// ignoredBy holds the ignore rules of ours and of theirs.
	ignoredBy [2]*ignorer

	conflicts []Conflict
	notes     []string
	// held are the paths whose change was not made in ours. There the next base
	// keeps its old entry, so that the change is still seen as one.
	held []string
	// left is what the undo of the files held. In a git directory, HEAD stands
	// for the checkout, and a ref's name for it, loose or packed.
	left map[string]bool
}

func (m Merger) newMerge(ctx context.Context, purpose mergePurpose, opts CommitOptions, roots trio) *treeMerge {
	return &treeMerge{
		Merger: m, ctx: ctx, purpose: purpose, opts: opts, roots: roots,
		ignoredBy: [2]*ignorer{newIgnorer(m.Trees, roots.ours), newIgnorer(m.Trees, roots.theirs)},
	}
}

// note adds a sentence, whose first verb takes the path.
func (g *treeMerge) note(path, format string, args ...any) {
	g.notes = append(g.notes, fmt.Sprintf(format, append([]any{notePath(path)}, args...)...))
}

// conflict records one, unless theirs is to win it, which it reports.
func (g *treeMerge) conflict(path, reason string) (theirsWins bool) {
	if !g.opts.Force {
		if g.purpose == forUndo {
			reason = "changed again since"
		}
		g.conflicts = append(g.conflicts, Conflict{path, reason})
	}
	return g.opts.Force
}

// onePerPath keeps the first conflict of each path.
func onePerPath(conflicts []Conflict) []Conflict {
	seen := map[string]bool{}
	return slices.DeleteFunc(conflicts, func(c Conflict) bool {
		again := seen[c.Path]
		seen[c.Path] = true
		return again
	})
}

// sideNames are the user's words for ours and theirs.
func (g *treeMerge) sideNames() (ours, theirs string) {
	switch g.purpose {
	case forCommit:
		return "source", "sandbox"
	case forTake:
		return "sandbox", "other sandbox"
	}
	return "sandbox", "source"
}

func notePath(path string) string {
	if quoted := strconv.Quote(path); path == "" || quoted[1:len(quoted)-1] != path || strings.Contains(path, " ") {
		return quoted
	}
	return path
}
