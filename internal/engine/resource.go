package engine

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/config/sourceurl"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// scheme returns the "sqlite" of "sqlite:FILE", or "" for a directory.
func (r *registry) scheme(req api.CreateRequest) string {
	scheme, _, found := strings.Cut(string(req.Source), ":")
	scheme = strings.ToLower(scheme)
	if !found || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+") != "" {
		if !sourceurl.Resembles(string(req.Source)) {
			return ""
		}
		// A mistyped address may hold a password, which an error about a missing
		// directory would repeat.
		scheme = "address"
	}
	if path, mount, err := r.hostPath(req.Cwd, req.Source); err == nil && mount == nil {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return ""
		}
	}
	return scheme
}

// identify works out a new sandbox's source, resource type and strategy.
func (e *Engine) identify(ctx context.Context, req api.CreateRequest) (blueprint, error) {
	b := blueprint{name: req.Name, cwd: req.Cwd, dir: req.Dir}
	b.Exclude, b.MaxSize, b.AllowOther = req.Exclude, req.MaxSize, req.AllowOther
	b.Settings = req.Config
	user, err := settings.LoadUser(string(req.Config))
	if err != nil {
		return b, err
	}
	scheme := e.sandboxes.scheme(req)
	if scheme == "" {
		user, err = e.sandboxes.identifyDirectory(&b, req, user)
	} else {
		err = e.sandboxes.identifyAddress(&b, req, scheme)
	}
	if err != nil {
		return b, err
	}
	b.Type, b.ResourceID = cmp.Or(req.Type, b.Type), cmp.Or(req.ResourceID, b.stem)
	byType, kind, err := user.Resolve(b.Type)
	if err != nil {
		return b, err
	}
	b.Strategy = cmp.Or(req.Strategy, byType)
	if err := e.catalog.Pick(ctx, &b.Setup, user); err != nil {
		return b, err
	}
	can, isDatabase := e.catalog.Can(b.Setup), scheme != ""
	typeFits := req.Type == "" || (kind == settings.Database) == isDatabase
	switch {
	case !can.AnySource && (can.Database != isDatabase || !typeFits):
		return b, api.Errorf(api.ErrInvalid, "the strategy %s and the resource type %s do not fit this source\n"+
			"%s takes sqlite:FILE or postgres://...; the other built-in strategies take a directory.",
			b.Strategy, phrase.Quote(b.Type), strategy.TransactionRollback)
	case can.SelfManaged && (len(b.Exclude) > 0 || b.MaxSize > 0 || b.AllowOther):
		return b, api.Errorf(api.ErrUnsupported, "the strategy %s takes none of --exclude, --max-size and --allow-other", b.Strategy)
	case b.MaxSize > 0 && !can.InStore:
		return b, errNoQuota()
	}
	b.Exclude = slices.Concat(b.Exclude, e.catalog.Exclude(b.Setup))
	if !isDatabase {
		b.OwnGit, err = decideOwnGit(e, b.Setup, req.Force)
	}
	return b, err
}

func errNoQuota() error {
	return api.Errorf(api.ErrUnsupported, "only the strategy %s sees each write, so only it can keep to --max-size", strategy.Snapshot)
}

// identifyDirectory returns the user's settings with the project's over them.
func (r *registry) identifyDirectory(b *blueprint, req api.CreateRequest, user settings.User) (_ settings.User, err error) {
	if b.address, err = r.checkSource(req); err != nil {
		return user, err
	}
	b.Source, b.stem, b.Type = api.Text(b.address), names.After(b.address), settings.TypeDirectory
	if _, err := os.Lstat(filepath.Join(b.address, ".git")); err == nil {
		b.Type = settings.TypeGitCheckout
	}
	project, err := settings.LoadProject(b.address)
	return user.With(project), err
}

// identifyAddress leaves b.Source empty: only the strategy knows which parts of
// an address are secret, and it answers with the rest.
func (r *registry) identifyAddress(b *blueprint, req api.CreateRequest, scheme string) (err error) {
	b.stem, b.Type = scheme, settings.TypeDatabase
	if scheme != "sqlite" {
		b.address, err = sourceurl.Complete(string(req.Source), req.Environ)
		return err
	}
	file, mount, err := r.hostPath(req.Cwd, req.Source[len("sqlite:"):])
	if mount != nil {
		return api.Errorf(api.ErrInvalid, "it lies in the sandbox %s, whose checkpoints already cover it", mount.name)
	}
	b.address, b.stem = "sqlite:"+file, names.After(strings.TrimSuffix(file, filepath.Ext(file)))
	return err
}

// Strategies lists the built-in and custom strategies.
func (e *Engine) Strategies(ctx context.Context, caller api.Caller) ([]api.Strategy, error) {
	return call(ctx, e, "list the strategies", func(ctx context.Context) ([]api.Strategy, error) {
		user, err := settings.LoadUser(string(caller.Config))
		if err != nil {
			return nil, err
		}
		return e.catalog.List(ctx, user), nil
	})
}
