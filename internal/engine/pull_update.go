package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// update brings a sandbox up to date. The sandbox is locked only once all has
// arrived, so what was checked before is checked again then.
func (p *pulling) update(ctx context.Context, s *sandbox) error {
	if _, err := p.admits(s); err != nil {
		return err
	}
	st := s.now()
	has, err := p.head.In(s.trees, st.head)
	if err == nil && !has {
		err = p.fetch(ctx, st.head.ID, func(trees *snapshot.Store, head *snapshot.Checkpoint, visit func(cas.Hash) error) error {
			if _, err := p.departure(trees, st, head); err != nil {
				return err
			}
			return tracing(ctx, st.GivenUp)(trees, head, visit)
		})
	}
	if err == nil {
		err = s.begin(ctx)
	}
	if err != nil {
		return err
	}
	defer s.unlock()
	path, err := p.admits(s)
	if err != nil {
		return err
	}
	if p.out.UpToDate, err = p.head.In(s.trees, s.head()); err == nil && !p.out.UpToDate {
		err = p.advance(ctx, s)
	}
	if err == nil && p.source != "" && s.source() == "" {
		err = s.amend(func(st *state) { st.Source = api.Text(p.source) })
	}
	if err != nil {
		return err
	}
	return s.mountAt(ctx, path)
}

// admits checks the request against an existing sandbox, and returns its place.
func (p *pulling) admits(s *sandbox) (path string, err error) {
	if err := errors.Join(s.unreadable, s.travels()); err != nil {
		return "", err
	}
	beside := fmt.Sprintf("\nPull it as another sandbox, with \"snapfs pull URL %s --name NAME\".", p.req.Name)
	if path, err = p.e.wantedDir(p.req.Cwd, p.req.Dir, s.source()); err != nil {
		return "", err
	} else if path == "" {
		path = s.path()
	}
	hides := abspath.Within(p.source, path)
	switch st := s.now(); {
	case st.Doomed:
		err = api.Errorf(api.ErrBusy, "the sandbox %s is being made or removed", s.name)
	case s.inPlace():
		err = api.Errorf(api.ErrUnsupported, "%s has no isolation, so this would change your real files%s", s.name, beside)
	case p.req.Strategy != "" && p.req.Strategy != st.Strategy:
		err = api.Errorf(api.ErrExists, "%s exists, with the strategy %s%s", s.name, st.Strategy, beside)
	case p.source != "" && st.Source != "" && p.source != s.source():
		err = api.Errorf(api.ErrExists, "%s already has the source %s%s", s.name, phrase.Quote(s.source()), beside)
	case hides:
		err = api.Errorf(api.ErrInvalid, "%s would lie in its own sandbox", phrase.Quote(p.source))
	case path != s.path() && (s.isMounted() || !s.space.isMount()):
		err = api.Errorf(api.ErrExists, "%s is already at %s\nLeave out DIR.", s.name, phrase.Quote(s.path()))
	}
	return path, err
}

// departure returns the local checkpoint from which head goes on. That is the
// newest, unless the newest is only the last pull's correction of the base,
// which this pull makes anew.
func (p *pulling) departure(trees *snapshot.Store, st *state, head *snapshot.Checkpoint) (int, error) {
	candidates := []remote.Head{{ID: st.head.ID, Number: st.head.Number}}
	if st.head.ID == st.Pulled.Rebased {
		candidates = append(candidates, remote.Head{ID: st.head.Parent, Number: st.head.Number - 1})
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
// from. A sandbox gives up only its oldest, so taking those would cost it all
// the earlier ones, which is not for another machine to decide.
func (p *pulling) refuseGap(from int) error {
	if p.head.GivenUp <= from+1 {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the contents of checkpoints before %d were given up elsewhere by gc --older-than, and %s here ends at %d\n"+
		"Nothing was changed. Pull it beside this one with \"snapfs pull URL %s --name NAME\".", p.head.GivenUp, p.req.As, from, p.req.Name)
}

// advance moves the sandbox to the remote's head, live.
func (p *pulling) advance(ctx context.Context, s *sandbox) error {
	if err := s.refuseIfRunning(); err != nil {
		return err
	}
	old := s.now()
	head, err := s.trees.Checkpoint(p.head.ID)
	if err != nil {
		return err
	}
	from, err := p.departure(s.trees, old, head)
	if err != nil {
		return err
	}
	behind, err := s.boxesBehind(ctx, head)
	if err != nil {
		return err
	}
	for n := s.lastIno.Load(); n < p.head.LastIno && !s.lastIno.CompareAndSwap(n, p.head.LastIno); {
		n = s.lastIno.Load()
	}
	pulled := old.Pulled.with(from+1, head.Number)
	if from == old.head.Number {
		pulled.Since = from
	}
	last, err := s.rebase(ctx, head, pulled.Since)
	if err != nil {
		return err
	}
	if pulled.Rebased = (cas.Hash{}); last != head {
		pulled.Rebased = last.ID
	}
	// Recorded first, so that no crash lets a pulled checkpoint pass for one made here.
	err = s.amend(func(st *state) {
		st.Pulled, st.Travelled, st.Strangers = pulled, true, strangers(st.Strangers, p.head.Users, st.Work.UID)
	})
	if err == nil {
		err = s.space.replace(ctx, func(present snapshot.Entry) (transition, error) {
			tree, err := s.carryOver(ctx, old.head.Tree, present, head)
			return transition{before: old.head, after: last, tree: tree}, err
		})
	}
	if now := s.now(); now.head.ID != last.ID {
		if now.Landing == nil {
			err = errors.Join(err, s.amend(func(st *state) { st.Pulled, st.setup = old.Pulled, old.setup }))
		}
		return err
	}
	s.tags.mu.Lock()
	s.tags.unread = min(s.tags.unread, from+1)
	s.tags.mu.Unlock()
	if last != head {
		notify.Notef(ctx, "commits made elsewhere did not reach %s; checkpoint %d makes their changes uncommitted here", phrase.Quote(s.source()), last.Number)
	}
	return errors.Join(err, s.catchUp(ctx, behind))
}

// carryOver returns the pulled tree with the sandbox's unsaved work, which
// stays unsaved: a checkpoint of it would part this history from the remote's.
func (s *sandbox) carryOver(ctx context.Context, saved, present snapshot.Entry, head *snapshot.Checkpoint) (snapshot.Entry, error) {
	pulled := head.Tree
	if unsaved, err := changeset.Differs(ctx, s.trees, saved, present, nil); err != nil || !unsaved {
		return pulled, err
	}
	merged, err := s.merger().Update(ctx, changeset.Sides{Base: saved, Sandbox: present, Source: pulled})
	if err != nil {
		return pulled, err
	}
	if len(merged.Conflicts) > 0 {
		return pulled, conflictError(phrase.Count(len(merged.Conflicts), "path")+" changed both on the remote and, since the last checkpoint, in "+s.name,
			merged.Conflicts, "Pull it as another sandbox with --name, or put those files back as they were.")
	}
	if len(merged.Left) == 0 {
		noteAll(ctx, merged.Notes)
	} else { // the merge's own advice is about a source
		notify.Notef(ctx, "these changed on the remote too, but stay as they are here, unsaved:%s\n\"snapfs restore %d PATH\" takes the remote's.",
			bullets(quoteAll(merged.Left)), head.Number)
	}
	return merged.Tree, nil
}

// rebase returns head, or a checkpoint after it whose base lacks what the
// checkpoints after since committed. They went to another source; left in the
// base, that work would never be committed here, and an update would drop it.
func (s *sandbox) rebase(ctx context.Context, head *snapshot.Checkpoint, since int) (*snapshot.Checkpoint, error) {
	if s.source() == "" {
		return head, nil
	}
	next := following(head, snapshot.KindUndo, head.Tree)
	for c := head; c.Number > since; {
		parent, err := s.parentOf(c)
		// Another machine's correction is as foreign as a commit.
		if err == nil && (c.Source != nil || isPullCorrection(c)) && c.Base != parent.Base {
			next.Base, err = s.merger().UndoBase(ctx, parent.Base, c.Base, next.Base)
		}
		if err != nil {
			return nil, err
		}
		c = parent
	}
	if moved, err := changeset.Differs(ctx, s.trees, head.Base, next.Base, nil); err != nil || !moved {
		return head, err
	}
	next.Message = "commits to another machine's source are uncommitted here"
	return s.trees.Append(head, next)
}
