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
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/strategy"
)

// resource is a source, with the way in which it is to be isolated.
type resource struct {
	setup
	// address is the source as a strategy takes it. It may hold a password.
	address string
	// stem is what a sandbox of it is named after.
	stem string
}

// scheme returns the "sqlite" of "sqlite:FILE", or "" for a directory.
func (e *Engine) scheme(req api.CreateRequest) string {
	scheme, _, found := strings.Cut(string(req.Source), ":")
	if scheme = strings.ToLower(scheme); !found || scheme == "" || strings.Trim(scheme, "abcdefghijklmnopqrstuvwxyz0123456789+") != "" {
		// A mistyped address must not be repeated as a missing directory.
		if scheme = "address"; !sourceurl.Resembles(string(req.Source)) {
			return ""
		}
	}
	if path, mount, err := e.hostPath(req.Cwd, req.Source); err == nil && mount == nil {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			return ""
		}
	}
	return scheme
}

// identify works out a new sandbox's source, resource type and strategy.
func (e *Engine) identify(ctx context.Context, req api.CreateRequest) (r resource, err error) {
	user, err := settings.LoadUser(string(req.Config))
	if err != nil {
		return r, err
	}
	r.setup = setup{Exclude: req.Exclude, MaxSize: req.MaxSize, AllowOther: req.AllowOther}
	scheme, found := e.scheme(req), settings.Database
	if scheme == "" {
		found = settings.Directory
		user, err = e.identifyDirectory(&r, req, user)
	} else {
		err = e.identifyAddress(&r, req, scheme)
	}
	if err != nil {
		return r, err
	}
	r.Type, r.ResourceID = cmp.Or(req.Type, r.Type), cmp.Or(req.ResourceID, r.stem)
	byType, kind, err := user.Resolve(r.Type)
	if err != nil {
		return r, err
	}
	r.Strategy = cmp.Or(req.Strategy, byType)
	if err := e.catalog.pick(ctx, &r.setup, user); err != nil {
		return r, err
	}
	b, isBuiltIn := e.catalog.builtIn(r.Strategy)
	if isBuiltIn && (b.impl != nil) != (found == settings.Database) || isBuiltIn && req.Type != "" && (kind == settings.Database) != (found == settings.Database) {
		return r, api.Errorf(api.ErrInvalid,
			"the strategy %s and the resource type %s do not fit this source\n%s takes sqlite:FILE or postgres://...; the other built-in strategies take a directory.",
			r.Strategy, phrase.Quote(r.Type), strategy.TransactionRollback)
	}
	if (!isBuiltIn || b.impl != nil) && (len(r.Exclude) > 0 || r.MaxSize > 0 || r.AllowOther) {
		return r, api.Errorf(api.ErrUnsupported, "the strategy %s takes none of --exclude, --max-size and --allow-other", r.Strategy)
	}
	if r.MaxSize > 0 && r.Strategy != strategy.Snapshot {
		return r, errNoAllowance()
	}
	if excluder, ok := b.driver.(workdir.Excluder); ok {
		for _, pattern := range excluder.Exclude() {
			r.Exclude = append(slices.Clip(r.Exclude), api.Text(pattern))
		}
	}
	return r, nil
}

// identifyDirectory returns the user's settings with the project's over them.
func (e *Engine) identifyDirectory(r *resource, req api.CreateRequest, user settings.User) (_ settings.User, err error) {
	if r.address, err = e.vetSource(req); err != nil {
		return user, err
	}
	r.Source, r.stem, r.Type = api.Text(r.address), names.After(r.address), settings.TypeDirectory
	if _, err := os.Lstat(filepath.Join(r.address, ".git")); err == nil {
		r.Type = settings.TypeGitCheckout
	}
	project, err := settings.LoadProject(r.address)
	return user.With(project), err
}

// identifyAddress leaves r.Source empty: only the strategy knows which parts of
// an address are secret, and it answers with the rest.
func (e *Engine) identifyAddress(r *resource, req api.CreateRequest, scheme string) (err error) {
	r.stem, r.Type = scheme, settings.TypeDatabase
	if scheme != "sqlite" {
		r.address, err = sourceurl.Complete(string(req.Source), req.Environ)
		return err
	}
	file, mount, err := e.hostPath(req.Cwd, req.Source[len("sqlite:"):])
	if mount != nil {
		return api.Errorf(api.ErrInvalid, "it lies in the sandbox %s, whose checkpoints already cover it", mount.name)
	}
	r.address, r.stem = "sqlite:"+file, names.After(strings.TrimSuffix(file, filepath.Ext(file)))
	return err
}
