package bench

import (
	"context"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

// The kinds of work on a watched directory.
const (
	workUnder        = "checkpoint under "
	workStatusOfTen  = "status of 10 edits"
	workCommitOfTen  = "commit of 10 edits"
	workMountWatched = "mount, watched source"
)

func watchedStrategies() []string {
	return []string{strategy.None, strategy.CopyOnWrite, strategy.Overlay}
}

// wholeAndTenfold returns the project and, in a full run, ten times that.
func (l *lab) wholeAndTenfold(ctx context.Context) ([]project, error) {
	if !l.Effort.Everything {
		return []project{l.project}, nil
	}
	tenfold, err := l.resized(ctx, Tenfold)
	return []project{l.project, tenfold}, err
}

// watch times the commands that read a real directory. Each kind of work races
// against itself on a larger tree, and is cleared away before the next.
func (l *lab) watch(ctx context.Context) error {
	projects, err := l.wholeAndTenfold(ctx)
	if err != nil {
		return err
	}
	raceSizes := func(name string, enter func(project) (entrant, error)) error {
		err := l.scoped(ctx, func() error {
			var entrants []entrant
			for _, p := range projects {
				e, err := enter(p)
				if err != nil {
					return err
				}
				entrants = append(entrants, e)
			}
			return l.race(ctx, entrants...)
		})
		if errors.As(err, new(missing)) {
			l.skip(name, err)
			return nil
		}
		return err
	}
	for _, name := range watchedStrategies() {
		err := raceSizes(bySnapfs+" "+name, func(p project) (entrant, error) {
			k, err := l.snapfsKeeper(ctx, p, name)
			return l.afterEdit(newEditor(k.dir, p).edit, Key{workUnder + name, bySnapfs, p.size}, k.checkpoint), err
		})
		if err != nil {
			return err
		}
	}
	return raceSizes(bySnapfs, func(p project) (entrant, error) { return l.committer(ctx, p) })
}

// committer edits a mount, looks at that, commits it, and mounts the source once more.
func (l *lab) committer(ctx context.Context, p project) (entrant, error) {
	if err := optional(ctx, fusefs.Available()); err != nil {
		return entrant{}, err
	}
	source, err := l.copyOf(ctx, p)
	if err != nil {
		return entrant{}, err
	}
	s, err := l.newSandbox(ctx, source)
	if err != nil {
		return entrant{}, err
	}
	timed := func(work string, do func() error) func() error {
		return func() error { return l.time(Key{work, bySnapfs, p.size}, do) }
	}
	var status api.Status
	check := func() error {
		if n := status.Uncommitted.Total(); n != filesPerRound || status.SourceMoved {
			return fmt.Errorf("after %d edits, status has %d changes, and source_moved is %t", filesPerRound, n, status.SourceMoved)
		}
		return nil
	}
	e := newEditor(s.path, p)
	return entrant{name: bySnapfs, turn: func() error {
		return steps(
			e.edit,
			timed(workStatusOfTen, func() error { return s.decode(ctx, &status, "status") }),
			check,
			timed(workCommitOfTen, s.job(ctx, "commit")),
			timed(workMountWatched, s.job(ctx, "mount", source, "--force", "--name", "again")),
			s.job(ctx, "rm", "-s", "again", "--force"))
	}}, nil
}
