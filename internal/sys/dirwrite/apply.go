package dirwrite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/snapshot"
)

var (
	// ErrMoved reports a path that is no longer as the plan found it. It comes
	// in an [io/fs.PathError] with that path.
	ErrMoved = errors.New("it changed meanwhile")
	// ErrIncomplete reports that the directory is neither all old nor all new
	// and tidy. The plan must be kept, for [Resume].
	ErrIncomplete = errors.New("the change is partly made")
)

// Plan is a change to a real directory. It is all that [Resume] needs, so it is
// recorded durably before [Apply].
type Plan struct {
	// ID is random, and names the hidden files of this change.
	ID  string
	Dir string
	// GitDir, if set, is the real directory that the trees hold as .git. The file
	// of that name in Dir is left alone.
	GitDir string `json:",omitempty"`
	// From is what Dir holds, and To what it will.
	From, To snapshot.Entry
	// Imported is when the import that gave From started. It only saves
	// listing directories: a file is always read again before it is replaced.
	Imported time.Time `json:",omitzero"`
	// Exact also applies differences in modification time alone, those of
	// directories too, and goes into the user's read-only directories.
	Exact bool
}

// ApplyOptions adjusts [Apply] and [Resume].
type ApplyOptions struct {
	// Before is called, concurrently, ahead of each operation that changes or
	// syncs anything on disk. If it returns an error, that operation fails.
	Before func(op, path string) error
	// Displacing is told, after staging, the paths of the files that are to be
	// replaced or removed. If it returns an error, none is.
	Displacing func(paths []string) error
	// StillOpen is told of replaced and removed files that a program may have open
	// for writing, before they are deleted. It gets their old paths by their
	// present ones.
	StillOpen func(paths map[string]string)
}

// Applied lists, by path, where the directory is not as planned.
type Applied struct {
	// Kept are paths edited since a crash, and directories that were to go but
	// hold something that the plan does not cover.
	Kept []snapshot.Warning
	// Skipped are things, and attributes, that cannot be written.
	Skipped []snapshot.Warning
}

// Apply turns plan.Dir from plan.From into plan.To, durably. Opaque entries on
// either side are left alone, and so are git's locks. After an error all is as it
// was, but for the times of directories and for added git objects, unless the
// error is [ErrIncomplete].
func Apply(ctx context.Context, trees *snapshot.Store, plan Plan, opts ApplyOptions) (Applied, error) {
	return newApplier(ctx, trees, plan, opts).run()
}

// Resume completes a plan that was interrupted, at whatever point, except at
// paths that have been edited since. It can be interrupted and repeated in its
// turn. All of its errors are [ErrIncomplete].
func Resume(ctx context.Context, trees *snapshot.Store, plan Plan, opts ApplyOptions) (Applied, error) {
	a := newApplier(ctx, trees, plan, opts)
	a.resume = true
	applied, err := a.run()
	if err != nil && !errors.Is(err, ErrIncomplete) {
		err = fmt.Errorf("%w: %w", ErrIncomplete, err)
	}
	return applied, err
}

type applier struct {
	writer
	plan   Plan
	opts   ApplyOptions
	resume bool

	guards gitstate.Guards
	// model is the file that each of our git locks is a hard link to. It exists only while
	// they are being taken.
	model       place
	modelCursor dirfd.Cursor
	// disturbed holds the git directories in which Resume found something changed.
	disturbed map[string]bool

	dirs  []*directory // parents first
	steps []*step
	// undo takes back, from last to first, all that has been published.
	undo []func(*dirfd.Cursor) error
	kept []snapshot.Warning
	// displaced are the old files outside git directories.
	displaced []displaced
}

func newApplier(ctx context.Context, trees *snapshot.Store, plan Plan, opts ApplyOptions) *applier {
	// Syncs that wait together share one write of the filesystem's journal.
	const minWorkers = 8
	o := ops{opts.Before}
	return &applier{plan: plan, opts: opts, disturbed: map[string]bool{}, writer: writer{
		ops: o, ctx: ctx, trees: trees, sync: &syncer{ops: o}, euid: os.Geteuid(),
		pool: fanout.New(max(fanout.DiskWorkers(), minWorkers)),
	}}
}

func (a *applier) run() (_ Applied, err error) {
	if a.plan.ID == "" || !snapshot.ValidName(a.hidden("", staged)) || !a.plan.From.IsDir() || !a.plan.To.IsDir() {
		return Applied{}, fmt.Errorf("plan %q for %s: %w", a.plan.ID, a.plan.Dir, snapshot.ErrInvalid)
	}
	if a.root, err = dirfd.OpenRoot(a.plan.Dir); err != nil {
		return Applied{}, failed("open", a.plan.Dir, err)
	}
	defer a.root.Close()
	if a.plan.GitDir != "" {
		gitDir, err := dirfd.OpenRoot(a.plan.GitDir)
		if err != nil {
			return Applied{}, failed("open", a.plan.GitDir, err)
		}
		defer gitDir.Close()
		a.grafts = map[string]dirfd.FD{".git": gitDir}
	}
	defer a.modelCursor.Close()
	if a.guards, err = gitstate.GuardsFor(a.trees, a.plan.From, a.plan.To, a.plan.Exact); err != nil {
		return Applied{}, err
	}
	for _, phase := range []func() error{a.survey, a.stage, a.lockGit, a.announce, a.publish} {
		if err := phase(); err != nil {
			if undoErr := a.rollBack(); undoErr != nil {
				return Applied{}, fmt.Errorf("%w: %w, and taking it back failed: %w", ErrIncomplete, err, undoErr)
			}
			return Applied{}, err
		}
	}
	if err := a.finish(true); err != nil {
		return Applied{}, fmt.Errorf("%w: all files are in place, but tidying up failed: %w", ErrIncomplete, err)
	}
	return Applied{snapshot.SortWarnings(a.kept), snapshot.SortWarnings(a.skipped)}, nil
}

// The endings of hidden names.
const (
	staged = ".new" // after a swap it holds the old file
	aside  = ".old"
)

func (a *applier) prefix() string { return ".snapfs-" + a.plan.ID + "-" }

func (a *applier) hidden(path, ending string) string {
	sum := cas.Sum([]byte(path))
	return fmt.Sprintf("%s%x%s", a.prefix(), sum[:12], ending)
}

func errMoved(path string) error { return failed("check", path, ErrMoved) }

// moved handles a path that someone else has changed. Apply fails, and rolls back.
// Resume cannot roll back, so it skips the path and reports it.
func (a *applier) moved(path string) error {
	if !a.resume {
		return errMoved(path)
	}
	if gitDir, _ := gitpath.Split(path); gitDir != "" {
		a.disturbed[gitDir] = true
	}
	a.kept = append(a.kept, snapshot.Warning{Path: path, Reason: "it was changed after the interruption"})
	return nil
}
