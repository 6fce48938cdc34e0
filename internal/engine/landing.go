package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// landing is a change to a real directory that has begun. It is in the
// sandbox's record from before the first file is touched until the last is in
// place, so that after a crash it can be completed.
type landing struct {
	ID   string         `json:"id"`
	Dir  api.Text       `json:"dir"`
	From snapshot.Entry `json:"from"`
	To   snapshot.Entry `json:"to"`
	// Imported is when From was read.
	Imported time.Time `json:"imported,omitzero"`
	// Exact says that times count as changes too.
	Exact bool `json:"exact,omitempty"`
	// Head is the sandbox's head once it is done.
	Head cas.Hash `json:"head"`
}

func (l *landing) plan() changeset.Plan {
	return changeset.Plan{ID: l.ID, Dir: string(l.Dir), From: l.From, To: l.To, Imported: l.Imported, Exact: l.Exact}
}

// land changes a real directory, all or nothing, and then makes head the
// sandbox's head. The caller has held the directory since it imported l.From.
func (s *sandbox) land(ctx context.Context, l landing, head *snapshot.Checkpoint) error {
	l.ID, l.Head = rand.Text(), head.ID
	cache := importRef(cacheName(string(l.Dir), s.now().Exclude))
	if last := s.e.lastImport(cache); last.Root == l.From {
		l.Imported = last.Started
	}
	if err := s.amend(func(st *state) { st.Landing = &l }); err != nil {
		return errors.Join(err, s.endLanding(s.head()))
	}
	var writers []string
	opts := dirwrite.ApplyOptions{StillOpen: func(moved map[string]string) { writers = writerNotes(string(l.Dir), moved) }}
	if !l.Exact {
		opts.Displacing = func(paths []string) error { return refuseOpenDatabases(s.merger(), l, paths) }
	}
	applied, err := dirwrite.Apply(ctx, s.trees, l.plan(), opts)
	if errors.Is(err, changeset.ErrIncomplete) {
		return fmt.Errorf("%w\nThe next command will try to complete it", err)
	}
	if moved, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, dirwrite.ErrMoved) {
		err = errors.Join(err, s.e.doubtImport(cache, l.plan(), moved.Path))
	}
	if err != nil {
		return errors.Join(explainGitBusy(l, err, "Nothing was changed. "), s.endLanding(s.head()))
	}
	noteApplied(ctx, l, applied)
	noteAll(ctx, writers)
	return s.endLanding(head)
}

// replanning calls attempt, which imports a directory and lands a change in it,
// again while the landing finds that the directory is not as it was imported.
func replanning(attempt func() error) (err error) {
	const tries = 5
	for range tries {
		if err = attempt(); !errors.Is(err, dirwrite.ErrMoved) || errors.Is(err, dirwrite.ErrIncomplete) {
			break
		}
	}
	return err
}

// explainGitBusy words an error that comes from a lock of git's, and returns any
// other as it is. State is a sentence on what has become of the directory.
func explainGitBusy(l landing, err error, state string) error {
	lock, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(lock, dirwrite.ErrGitBusy) {
		return err
	}
	return api.Errorf(api.ErrBusy, "git is at work and holds %s\n%sTry again when it has finished. If no git is running, delete that file.",
		phrase.Quote(filepath.Join(string(l.Dir), lock.Path)), state)
}

func (s *sandbox) endLanding(head *snapshot.Checkpoint) error {
	s.pub.Lock()
	st := *s.now()
	st.Landing, st.head = nil, head
	err := s.insist(st)
	s.pub.Unlock()
	if err != nil {
		return err
	}
	return s.e.store.Sync()
}

// resumeLanding completes a landing that was interrupted, if there is one.
func (s *sandbox) resumeLanding(ctx context.Context) error {
	l := s.now().Landing
	if l == nil {
		return nil
	}
	ctx, release, err := s.e.holdDir(ctx, string(l.Dir))
	if err != nil {
		return err
	}
	defer release()
	head, err := s.trees.Checkpoint(l.Head)
	var applied changeset.Applied
	if err == nil {
		applied, err = dirwrite.Resume(ctx, s.trees, l.plan(), dirwrite.ApplyOptions{
			StillOpen: func(moved map[string]string) { noteAll(ctx, writerNotes(string(l.Dir), moved)) },
		})
	}
	if err == nil && head.Kind == snapshot.KindCommit && len(applied.Kept) > 0 {
		head, err = s.withoutLanding(ctx, head, applied.Kept)
	}
	if err != nil {
		return fmt.Errorf("an interrupted change to %s cannot be completed: %w", phrase.Quote(string(l.Dir)), explainGitBusy(*l, err, ""))
	}
	noteApplied(ctx, *l, applied)
	s.setProblem("", nil)
	return s.endLanding(head)
}

// withoutLanding redoes a commit's checkpoint so that the paths which did not
// land stay uncommitted.
func (s *sandbox) withoutLanding(ctx context.Context, commit *snapshot.Checkpoint, kept []snapshot.Warning) (*snapshot.Checkpoint, error) {
	parent, err := s.parentOf(commit)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(kept))
	for i, w := range kept {
		paths[i] = w.Path
	}
	c, source, m := *commit, *commit.Source, s.merger()
	if c.Base, err = m.TakePaths(ctx, c.Base, parent.Base, paths); err != nil {
		return nil, err
	}
	if source.After, err = m.TakePaths(ctx, source.After, source.Before, paths); err != nil {
		return nil, err
	}
	c.Source = &source
	c.Message = fmt.Sprintf("completed after an interruption, except at %s edited meanwhile", phrase.Count(len(paths), "path"))
	return s.trees.Append(parent, c)
}

func noteApplied(ctx context.Context, l landing, applied changeset.Applied) {
	dir := phrase.Quote(string(l.Dir))
	noteWarnings(ctx, "left as they are in "+dir+":", applied.Kept)
	noteWarnings(ctx, "not written to "+dir+":", applied.Skipped)
}
