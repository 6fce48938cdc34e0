package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/engine/steps"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// update brings a sandbox up to date. The sandbox is locked only once all has
// arrived, so what was checked before is checked again then.
func (p *pulling) update(ctx context.Context, s *sandbox) error {
	if _, err := p.checkRequest(s); err != nil {
		return err
	}
	if err := p.fetchNewer(ctx, s.rec.State()); err != nil {
		return err
	}
	if err := s.lockForChange(ctx); err != nil {
		return err
	}
	defer s.unlock()
	path, err := p.checkRequest(s)
	if err != nil {
		return err
	}
	if p.out.UpToDate, err = p.head.In(s.rec.Trees, s.rec.Head()); err != nil {
		return err
	}
	if !p.out.UpToDate {
		if err := p.advance(ctx, s); err != nil {
			return err
		}
	}
	if p.source != "" && s.rec.Source() == "" {
		if err := s.rec.Update(func(st *record.State) { st.Source = api.Text(p.source) }); err != nil {
			return err
		}
	}
	return s.work.Mount(ctx, path)
}

// fetchNewer fetches what the remote has beyond st, unless the two have diverged.
func (p *pulling) fetchNewer(ctx context.Context, st *record.State) error {
	if has, err := p.head.In(p.e.trees, st.Head); has || err != nil {
		return err
	}
	return p.fetch(ctx, st.Head.ID, func(trees *snapshot.Store, head *snapshot.Checkpoint, visit func(cas.Hash) error) error {
		if _, err := p.commonAncestor(trees, st, head); err != nil {
			return err
		}
		return gc.TraceHistory(ctx, st.PrunedBefore)(trees, head, visit)
	})
}

// checkRequest checks the request against an existing sandbox, and returns its path.
func (p *pulling) checkRequest(s *sandbox) (path string, err error) {
	if err := errors.Join(s.unreadable, s.work.RequirePortable()); err != nil {
		return "", err
	}
	beside := fmt.Sprintf("\nPull it as another sandbox, with \"snapfs pull URL %s --name NAME\".", p.req.Name)
	if path, err = p.e.sandboxes.wantedDir(p.req.Cwd, p.req.Dir, s.rec.Source()); err != nil {
		return "", err
	}
	path = cmp.Or(path, s.rec.Path())
	switch st := s.rec.State(); {
	case st.Incomplete:
		err = api.Errorf(api.ErrBusy, "the sandbox %s is being made or removed", s.name)
	case s.rec.InPlace():
		err = api.Errorf(api.ErrUnsupported, "%s has no isolation, so this would change your real files%s", s.name, beside)
	case p.req.Strategy != "" && p.req.Strategy != st.Strategy:
		err = api.Errorf(api.ErrExists, "%s exists, with the strategy %s%s", s.name, st.Strategy, beside)
	case p.source != "" && st.Source != "" && p.source != s.rec.Source():
		err = api.Errorf(api.ErrExists, "%s already has the source %s%s", s.name, phrase.Quote(s.rec.Source()), beside)
	case abspath.Within(p.source, path):
		err = api.Errorf(api.ErrInvalid, "%s would lie in its own sandbox", phrase.Quote(p.source))
	case path != s.rec.Path() && (s.work.IsMounted() || !s.work.IsMount()):
		err = api.Errorf(api.ErrExists, "%s is already at %s\nLeave out DIR.", s.name, phrase.Quote(s.rec.Path()))
	}
	return path, err
}

// commonAncestor returns the local checkpoint that head descends from. That is the
// newest, unless the newest is only the last pull's correction of the base,
// which this pull makes anew.
func (p *pulling) commonAncestor(trees *snapshot.Store, st *record.State, head *snapshot.Checkpoint) (int, error) {
	candidates := []remote.Head{{ID: st.Head.ID, Number: st.Head.Number}}
	if st.Head.ID == st.Pulled.Rebased {
		candidates = append(candidates, remote.Head{ID: st.Head.Parent, Number: st.Head.Number - 1})
	}
	for _, local := range candidates {
		if in, err := local.In(trees, head); in || err != nil {
			return local.Number, cmp.Or(err, p.refuseGap(local.Number))
		}
	}
	return 0, api.Errorf(api.ErrConflict, "%s here and %s on the remote each have checkpoints that the other lacks\n"+
		"Nothing was changed. Pull it beside this one with \"snapfs pull URL %[2]s --name NAME\", or drop this one with \"snapfs rm --force -s %[1]s\".",
		p.req.As, p.req.Name)
}

// refuseGap fails if the remote lacks the contents of checkpoints that follow
// from. A history is pruned only from its start, so taking those would prune all
// the earlier ones here too.
func (p *pulling) refuseGap(from int) error {
	if p.head.GivenUp <= from+1 {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the contents of checkpoints before %d were given up elsewhere by gc --older-than, and %s here ends at %d\n"+
		"Nothing was changed. Pull it beside this one with \"snapfs pull URL %s --name NAME\".", p.head.GivenUp, p.req.As, from, p.req.Name)
}

// advance moves the sandbox to the remote's head, while it stays mounted.
func (p *pulling) advance(ctx context.Context, s *sandbox) error {
	if err := p.e.steps.RefuseIfRunning(s.rec, steps.WaitOrStop); err != nil {
		return err
	}
	old := s.rec.State()
	head, err := s.rec.Trees.Checkpoint(p.head.ID)
	if err != nil {
		return err
	}
	from, err := p.commonAncestor(s.rec.Trees, old, head)
	if err != nil {
		return err
	}
	behind, err := s.containers.Behind(ctx, head)
	if err != nil {
		return err
	}
	s.rec.SkipInos(p.head.LastIno)
	pulled := old.Pulled.With(from+1, head.Number)
	if from == old.Head.Number {
		pulled.Since = from
	}
	last, err := rebase(ctx, s, head, pulled.Since)
	if err != nil {
		return err
	}
	pulled.Rebased = cas.Hash{}
	if last != head {
		pulled.Rebased = last.ID
	}
	// This is recorded first, so that no crash lets a pulled checkpoint pass for one made here.
	err = s.rec.Update(func(st *record.State) {
		st.Pulled, st.FromRemote, st.RemoteUsers = pulled, true, remoteUsers(st.RemoteUsers, p.head.Users, st.Work.UID)
	})
	if err == nil {
		err = s.work.Replace(ctx, func(present snapshot.Entry) (record.Transition, error) {
			tree, err := carryOver(ctx, s, old.Head.Tree, present, head)
			return record.Transition{Before: old.Head, After: last, Tree: tree}, err
		})
	}
	if now := s.rec.State(); now.Head.ID != last.ID {
		// The pull has failed. Unless a landing will complete it, the record goes back.
		if now.Landing == nil {
			err = errors.Join(err, s.rec.Update(func(st *record.State) { st.Pulled, st.Setup = old.Pulled, old.Setup }))
		}
		return err
	}
	s.history.ReplacedFrom(from + 1)
	if last != head {
		notify.Notef(ctx, "commits made elsewhere did not reach %s; checkpoint %d makes their changes uncommitted here", phrase.Quote(s.rec.Source()), last.Number)
	}
	return errors.Join(err, s.containers.CatchUp(ctx, behind))
}

// carryOver returns the pulled tree with the sandbox's unsaved work, which
// stays unsaved: a checkpoint of it would make this history diverge from the remote's.
func carryOver(ctx context.Context, s *sandbox, saved, present snapshot.Entry, head *snapshot.Checkpoint) (snapshot.Entry, error) {
	pulled := head.Tree
	if unsaved, err := changeset.Differs(ctx, s.rec.Trees, saved, present, nil); err != nil || !unsaved {
		return pulled, err
	}
	merged, err := s.rec.Merger().Update(ctx, changeset.Sides{Base: saved, Sandbox: present, Source: pulled})
	if err != nil {
		return pulled, err
	}
	if len(merged.Conflicts) > 0 {
		return pulled, history.ConflictError(merged.Conflicts,
			phrase.Count(len(merged.Conflicts), "path")+" changed both on the remote and, since the last checkpoint, in "+s.name,
			"Pull it as another sandbox with --name, or put those files back as they were.")
	}
	if len(merged.Left) == 0 {
		notify.All(ctx, merged.Notes)
	} else { // the merge's own advice is about a source
		notify.Notef(ctx, "these changed on the remote too, but stay as they are here, unsaved:%s\n\"snapfs restore %d PATH\" takes the remote's.",
			phrase.Paths(merged.Left), head.Number)
	}
	return merged.Tree, nil
}

// rebase returns head, or a checkpoint after it that takes out of the base what
// the checkpoints after since committed to another machine's source.
func rebase(ctx context.Context, s *sandbox, head *snapshot.Checkpoint, since int) (_ *snapshot.Checkpoint, err error) {
	if s.rec.Source() == "" {
		return head, nil
	}
	next := record.Next(head, snapshot.KindUndo, head.Tree)
	if next.Base, err = s.history.BaseAfterPull(ctx, head, since); err != nil {
		return nil, err
	}
	if moved, err := changeset.Differs(ctx, s.rec.Trees, head.Base, next.Base, nil); err != nil || !moved {
		return head, err
	}
	next.Message = "commits to another machine's source are uncommitted here"
	return s.rec.Trees.Append(head, next)
}
