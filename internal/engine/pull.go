package engine

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// pulling is one pull.
type pulling struct {
	e      *Engine
	req    api.PullRequest
	source string
	remote *remote.Remote
	head   remote.Head
	out    api.Transfer
}

// Pull makes a sandbox from one on a remote, or brings it up to date, and
// mounts it.
func (e *Engine) Pull(ctx context.Context, req api.PullRequest) (api.Transfer, error) {
	req.As = cmp.Or(req.As, req.Name)
	return pinned(ctx, e, "pull from "+remoteName(req.Remote), req.As, func(ctx context.Context, _ *gc.Pin) (out api.Transfer, err error) {
		if err := cmp.Or(names.Check("sandbox", req.Name), names.Check("sandbox", req.As), e.store.Doubt()); err != nil {
			return out, err
		}
		p := &pulling{e: e, req: req}
		if p.source, err = p.checkSource(); err != nil {
			return out, err
		}
		var done func()
		if p.remote, done, err = e.connect(ctx, req.Remote, nil); err != nil {
			return out, err
		}
		defer done()
		if p.head, err = p.remote.Head(ctx, req.Name); err != nil {
			return out, err
		}
		s, err := e.sandboxes.choose(api.Target{Sandbox: req.As})
		hadSource := err == nil && s.rec.Source() != ""
		if errors.Is(err, api.ErrNotFound) {
			s, err = p.create(ctx)
		} else if err == nil {
			err = p.update(ctx, s)
		}
		if err != nil {
			return out, err
		}
		if p.source != "" && !hadSource {
			warnOfEscapes(ctx, s)
			warnOfOtherSource(ctx, s)
		}
		p.out.Sandbox = s.describe()
		return p.out, nil
	})
}

func (p *pulling) checkSource() (string, error) {
	if p.req.Source == "" {
		return "", nil
	}
	source, err := p.e.sandboxes.checkSource(api.CreateRequest{Caller: p.req.Caller, Cwd: p.req.Cwd, Source: p.req.Source})
	if known, ok := errors.AsType[*api.Error](err); ok {
		cause, _, _ := strings.Cut(known.Message, "\n") // The advice that follows is about mount's flags.
		err = api.Errorf(known.Kind, "%s cannot be the source: %s", phrase.Quote(string(p.req.Source)), cause)
	}
	return source, err
}

// warnOfOtherSource names the files in which a newly chosen source differs from
// the base. If it is older, or the wrong directory, commit would leave
// out work that was committed elsewhere, and update would drop it.
func warnOfOtherSource(ctx context.Context, s *sandbox) {
	source, err := s.importSource(ctx)
	var changes []changeset.Change
	if err == nil {
		changes, err = changeset.Diff(ctx, s.rec.Trees, s.rec.Head().Base, source, changeset.DiffOptions{NoRenames: true})
	}
	if err != nil {
		notify.Notef(ctx, "warning: cannot compare %s with the sandbox's base: %v", phrase.Quote(s.rec.Source()), err)
		return
	}
	var paths []string
	for _, c := range changes {
		// No two clones agree in these.
		if !c.Ignored && c.Path != "." && !history.InGitDir(c.Path) {
			paths = append(paths, c.Path)
		}
	}
	if len(paths) > 0 {
		notify.Notef(ctx, "warning: %s differs from the source that this sandbox last saw:%s\n"+
			"These count as your own later edits: commit keeps them, and update brings them in. If it is behind, bring it up to date first.",
			phrase.Quote(s.rec.Source()), phrase.Paths(paths))
	}
}

func (p *pulling) fetch(ctx context.Context, known cas.Hash, trace remote.Trace) error {
	moved, err := p.remote.Pull(ctx, p.head, known, trace)
	p.out.Objects, p.out.Bytes = moved.Objects, moved.Bytes
	return err
}

// strategy returns that of a new sandbox: the request's, or else the user's for directories.
func (p *pulling) strategy() (string, error) {
	chosen := p.req.Strategy
	if chosen == "" {
		user, err := settings.LoadUser(string(p.req.Config))
		if err != nil {
			return "", err
		}
		chosen = strings.ToLower(cmp.Or(user.Strategy(), strategy.Snapshot))
	}
	if chosen != strategy.Snapshot && chosen != strategy.FilesystemCopy {
		return "", api.Errorf(api.ErrInvalid, "a pulled sandbox has the strategy %s or %s, not %s\nName one of those with --strategy.",
			strategy.Snapshot, strategy.FilesystemCopy, phrase.Quote(chosen))
	}
	return chosen, nil
}

// create takes the sandbox's settings from the request alone, since a remote is not trusted.
func (p *pulling) create(ctx context.Context) (*sandbox, error) {
	chosen, err := p.strategy()
	if err != nil {
		return nil, err
	}
	b := blueprint{name: p.req.As, cwd: p.req.Cwd, dir: p.req.Dir, Setup: record.Setup{
		Source: api.Text(p.source), Strategy: chosen, Type: settings.TypeDirectory,
		ResourceID: p.req.As, FromRemote: true, RemoteUsers: remoteUsers(nil, p.head.Users), Settings: p.req.Config,
	}}
	if err := p.e.catalog.Pick(ctx, &b.Setup, settings.User{}); err != nil {
		return nil, err
	}
	return p.e.establish(ctx, b, func(string) (from origin, err error) {
		if err := p.fetch(ctx, cas.Hash{}, gc.TraceHistory(ctx, p.head.GivenUp)); err != nil {
			return from, err
		}
		from = origin{lastIno: p.head.LastIno, exact: true, prunedBefore: p.head.GivenUp}
		from.pulled, err = p.e.trees.Checkpoint(p.head.ID)
		return from, err
	})
}

// remoteUsers returns known with those of users that are not this machine's.
func remoteUsers(known, users []uint32, local ...uint32) []uint32 {
	users = slices.DeleteFunc(slices.Clone(users), func(uid uint32) bool { return int(uid) == os.Geteuid() || slices.Contains(local, uid) })
	return slices.Compact(slices.Sorted(slices.Values(append(users, known...))))
}
