package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/stale"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/cmdwords"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// noteStaleSource says, before a command, that the source has changes which the
// sandbox lacks. It is only a hint: a source that cannot be read stops no tool.
func noteStaleSource(ctx context.Context, s *sandbox, req api.BeginStepRequest) {
	if can := s.work.Can(); s.rec.InPlace() || can.NoFiles || s.rec.Source() == "" {
		return
	}
	if moved, _ := changeset.SourceMoved(ctx, s.rec.Trees, s.rec.Head().Base, s.rec.Source()); moved {
		notify.Notef(ctx, "the source's HEAD has moved since %s last saw it; \"snapfs update\" brings that in", s.name)
		return
	}
	if s.work.Can().SelfManaged {
		return
	}
	dir, _ := s.paths.inside(string(req.Cwd))
	named := cmdwords.Paths(rawtext.Strings(req.Command), s.rec.Source(), dir)
	noteChangedFile(ctx, s, append(named, dir))
}

// noteStaleSourceLate says, after a command, what the search beside it has found.
func noteStaleSourceLate(ctx context.Context, s *sandbox) {
	if s.staleness.Untold() {
		noteChangedFile(ctx, s, nil)
	}
}

func noteChangedFile(ctx context.Context, s *sandbox, first []string) {
	source := stale.Source{
		Dir: s.rec.Source(), Trees: s.rec.Trees, Base: s.rec.Head().Base,
		Skip: s.e.dirs.Skip(s.rec.Source(), s.rec.State().Filter),
	}
	path, searchDue := s.staleness.Quick(ctx, source, first)
	if path != "" {
		notify.Notef(ctx, "%s has changed in the source since %s last saw it; \"snapfs update\" brings that in", phrase.Quote(path), s.name)
	}
	if !searchDue {
		return
	}
	go func() {
		leave, err := s.e.enterBackground()
		if err != nil {
			return // The store is closing.
		}
		defer leave()
		s.staleness.Thorough(s.e.life, source)
	}()
}
