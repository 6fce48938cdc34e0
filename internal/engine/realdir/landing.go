package realdir

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/git/gitview"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/dirwrite"
	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Land changes the directory from change.From to change.To, all or nothing, and
// then makes head the sandbox's newest checkpoint. The caller imported change.From
// under this same lock. Land fills in the other fields of change, except Exact.
func (l *Locked) Land(ctx context.Context, rec *record.Handle, change record.Landing, head *snapshot.Checkpoint) (err error) {
	if l.git != nil {
		if change.From, change.To, err = l.git.toReal(change.From, change.To); err != nil {
			return err
		}
	}
	change.ID, change.Dir, change.GitDir, change.Head = rand.Text(), api.Text(l.dir), api.Text(l.gitDir), head.ID
	ref := l.cacheRef(rec.State().Filter)
	if last := l.dirs.loadCache(ref); last.Root == change.From {
		change.Imported = last.Started
	}
	// The landing is recorded before any file is touched, so that Resume can complete it.
	if err := rec.Update(func(st *record.State) { st.Landing = &change }); err != nil {
		return errors.Join(err, endLanding(rec, rec.Head()))
	}
	var writers []string
	opts := dirwrite.ApplyOptions{StillOpen: func(moved map[string]string) { writers = writerNotes(l.dir, moved) }}
	if !change.Exact {
		opts.Displacing = func(paths []string) error { return refuseOpenDatabases(rec.Merger(), change, paths) }
	}
	applied, err := dirwrite.Apply(ctx, rec.Trees, change.Plan(), opts)
	if errors.Is(err, changeset.ErrIncomplete) {
		return fmt.Errorf("%w\nThe next command will try to complete it", err)
	}
	if moved, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, dirwrite.ErrMoved) {
		l.dirs.Watches.Distrust(l.dir, "a file was not as it had been imported")
		err = errors.Join(err, l.dirs.doubtPlan(ref, change.Plan(), moved.Path))
	}
	if err != nil {
		return errors.Join(l.explainGitBusy(err, "Nothing was changed. "), endLanding(rec, rec.Head()))
	}
	noteApplied(ctx, l.dir, applied)
	notify.All(ctx, writers)
	return endLanding(rec, head)
}

// Replan calls attempt, which imports a directory and lands a change in it. It
// tries again, a few times, if the landing finds that a file has changed since.
func Replan(attempt func() error) (err error) {
	const tries = 5
	for range tries {
		err = attempt()
		if !errors.Is(err, dirwrite.ErrMoved) || errors.Is(err, dirwrite.ErrIncomplete) {
			break
		}
	}
	return err
}

// endLanding takes the landing out of the record and sets the head, durably.
func endLanding(rec *record.Handle, head *snapshot.Checkpoint) error {
	locked := rec.Lock()
	locked.Landing, locked.Head = nil, head
	err := locked.PublishFact()
	locked.Unlock()
	if err != nil {
		return err
	}
	return rec.Store.Sync()
}

// RefuseIfHalfChanged fails if a landing in one of dirs was interrupted and has not
// been completed. The caller holds their lock, so no landing there is still running.
func (d *Dirs) RefuseIfHalfChanged(dirs ...string) error {
	for _, rec := range d.host.Records() {
		change := rec.State().Landing
		if change != nil && (overlapsAny(string(change.Dir), dirs) || overlapsAny(string(change.GitDir), dirs)) {
			return api.Errorf(api.ErrBusy, "%s is in the middle of an interrupted change from the sandbox %s\n"+
				"\"snapfs checkpoint -s %[2]s\" completes it, or says what is in the way.",
				phrase.Quote(string(change.Dir)), rec.Name)
		}
	}
	return nil
}

// Resume completes the sandbox's interrupted landing, if it has one. It takes the
// directory's lock itself.
func (d *Dirs) Resume(ctx context.Context, rec *record.Handle) error {
	change := rec.State().Landing
	if change == nil {
		return nil
	}
	dir := string(change.Dir)
	l, err := d.lock(ctx, dir, string(change.GitDir))
	if err != nil {
		return err
	}
	defer l.Unlock()
	head, err := applyRest(ctx, rec, change)
	if err != nil {
		return fmt.Errorf("an interrupted change to %s cannot be completed: %w", phrase.Quote(dir), l.explainGitBusy(err, ""))
	}
	return endLanding(rec, head)
}

// applyRest writes what an interrupted landing has not, and returns the new head.
func applyRest(ctx context.Context, rec *record.Handle, change *record.Landing) (*snapshot.Checkpoint, error) {
	head, err := rec.Trees.Checkpoint(change.Head)
	if err != nil {
		return nil, err
	}
	dir := string(change.Dir)
	applied, err := dirwrite.Resume(ctx, rec.Trees, change.Plan(), dirwrite.ApplyOptions{
		StillOpen: func(moved map[string]string) { notify.All(ctx, writerNotes(dir, moved)) },
	})
	if err != nil {
		return nil, err
	}
	if head.Kind == snapshot.KindCommit && len(applied.Kept) > 0 {
		if head, err = leaveUncommitted(ctx, rec, head, applied.Kept); err != nil {
			return nil, err
		}
	}
	noteApplied(ctx, dir, applied)
	return head, nil
}

// leaveUncommitted makes a commit's checkpoint again, without the paths that were
// kept as they are in the source because someone edited them meanwhile.
func leaveUncommitted(ctx context.Context, rec *record.Handle, commit *snapshot.Checkpoint, kept []snapshot.Warning,
) (*snapshot.Checkpoint, error) {
	parent, err := rec.Parent(commit)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(kept))
	for i, w := range kept {
		paths[i] = w.Path
	}
	c, source, m := *commit, *commit.Source, rec.Merger()
	if c.Base, err = m.TakePaths(ctx, c.Base, parent.Base, paths); err != nil {
		return nil, err
	}
	if source.After, err = m.TakePaths(ctx, source.After, source.Before, paths); err != nil {
		return nil, err
	}
	c.Source = &source
	c.Message = fmt.Sprintf("completed after an interruption, except at %s edited meanwhile", phrase.Count(len(paths), "path"))
	return rec.Trees.Append(parent, c)
}

func noteApplied(ctx context.Context, dir string, applied changeset.Applied) {
	NoteWarnings(ctx, "left as they are in "+phrase.Quote(dir)+":", applied.Kept)
	NoteWarnings(ctx, "not written to "+phrase.Quote(dir)+":", applied.Skipped)
}

// explainGitBusy words an error that comes from a lock of git's, and returns any
// other as it is. Outcome is a sentence on what has become of the directory.
func (l *Locked) explainGitBusy(err error, outcome string) error {
	lock, ok := errors.AsType[*fs.PathError](err)
	if !ok || !errors.Is(lock, dirwrite.ErrGitBusy) {
		return err
	}
	return api.Errorf(api.ErrBusy,
		"git is at work and holds %s\n%sTry again when it has finished. If no git is running, delete that file.",
		phrase.Quote(gitview.Layout{Source: l.dir, Repository: l.gitDir}.OnDisk(lock.Path)), outcome)
}

// refuseOpenDatabases fails if a program writes to a database of which a landing
// is about to replace or remove a file.
func refuseOpenDatabases(m changeset.Merger, change record.Landing, displaced []string) error {
	files, err := m.WithCompanions(displaced, change.From)
	if err != nil {
		return err
	}
	// WithCompanions appends all the files of each database to those it was given.
	databases := files[len(displaced):]
	if len(databases) == 0 {
		return nil
	}
	writers, _ := procs.Writers(string(change.Dir)) // If the directory is gone, the landing reports that.
	for _, w := range writers {
		if !w.Deleted && slices.Contains(databases, w.Path) {
			return api.Errorf(api.ErrBusy, "%s has the source's database %s open, and would lose what it writes from now on\n"+
				`Nothing was changed. Stop it first, or drop the sandbox's version with "snapfs restore base PATH".`,
				describeWriter(w), phrase.Quote(w.Path))
		}
	}
	return nil
}

// writerNotes names each program that writes to a file which a landing in dir has
// moved aside. Moved maps the present paths of such files to their old ones.
func writerNotes(dir string, moved map[string]string) (notes []string) {
	writers, _ := procs.Writers(dir) // A directory that is gone has no writers.
	told := map[int]bool{}
	for _, w := range writers {
		if path, ok := moved[w.Path]; ok && !told[w.PID] {
			told[w.PID] = true
			notes = append(notes, fmt.Sprintf("%s still writes to the replaced %s, where nothing is kept; restart it",
				describeWriter(w), phrase.Quote(path)))
		}
	}
	return notes
}

func describeWriter(w procs.Writer) string {
	return fmt.Sprintf("%s (pid %d)", phrase.Quote(w.Name), w.PID)
}
