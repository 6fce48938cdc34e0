package workspace

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/run/plugin"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
	"github.com/snapfs-go/snapfs/strategy/copyonwrite"
	"github.com/snapfs-go/snapfs/strategy/database"
	"github.com/snapfs-go/snapfs/strategy/fullcopy"
	"github.com/snapfs-go/snapfs/strategy/gitworktree"
	"github.com/snapfs-go/snapfs/strategy/none"
	"github.com/snapfs-go/snapfs/strategy/overlay"
)

// PrivateDir lies in the store, and holds what strategies keep for each sandbox.
const PrivateDir = "work"

// kind describes a strategy.
type kind struct {
	name, description string
	builtIn           bool
	can               Abilities
	// available is nil for a strategy that has nothing to check.
	available func() error
	// driver is set if the strategy makes a real directory.
	driver strategy.Driver
}

func driverKind(name, description string, driver strategy.Driver) kind {
	_, mounts := driver.(strategy.Mounter)
	_, ownFiles := driver.(strategy.Excluder)
	return kind{name: name, description: description, available: driver.Available, driver: driver, can: Abilities{
		OnDisk: true, mounts: mounts, Placed: name != strategy.None, InSource: name == strategy.None,
		// A driver's own files, such as a worktree's .git, may point at the original.
		Copyable: !ownFiles, Redirects: name != strategy.GitWorktree,
	}}
}

// customKind is a [strategy.Strategy] of this process or of the user's settings.
var customKind = kind{can: Abilities{SelfManaged: true, AnySource: true, Redirects: true}}

// Catalog knows the strategies of one store.
type Catalog struct {
	builtIns []kind
	database strategy.Strategy
	// pluginDir holds a directory for each plugin's name.
	pluginDir string

	// plugins maps a pluginKey to the running *plugin.Plugin.
	plugins sync.Map
}

type pluginKey struct {
	name   string
	custom settings.Custom
}

// NewCatalog returns the catalog of the store at storeDir.
func NewCatalog(storeDir string) *Catalog {
	builtIns := []kind{
		{
			name: strategy.Snapshot, description: "a FUSE view; checkpoints cost what changed", available: fusefs.Available,
			can: Abilities{InStore: true, Served: true, mounts: true, Placed: true, Redirects: true},
		},
		driverKind(strategy.CopyOnWrite, "a plain directory of reflinks, or of copies; needs no FUSE and no privilege",
			copyonwrite.New()),
		driverKind(strategy.FilesystemCopy, "a full, independent copy", fullcopy.New()),
		driverKind(strategy.Overlay, "overlayfs, or fuse-overlayfs for an ordinary user", overlay.New()),
		driverKind(strategy.GitWorktree, "a git worktree on a branch of its own", gitworktree.New()),
		driverKind(strategy.None, "no isolation: writes reach the source at once", none.New()),
		{
			name: strategy.TransactionRollback, description: "a transaction on SQLite or PostgreSQL",
			can: Abilities{SelfManaged: true, Database: true, Redirects: true},
		},
	}
	for i := range builtIns {
		builtIns[i].builtIn = true
	}
	// No sandbox's name begins with a dot, so this is no sandbox's private directory.
	pluginDir := filepath.Join(storeDir, PrivateDir, ".plugins")
	return &Catalog{builtIns: builtIns, database: database.New(), pluginDir: pluginDir}
}

// kindOf describes the strategy that a new sandbox of that setup would have.
func (c *Catalog) kindOf(set record.Setup) kind {
	if set.IsContainer() {
		return kind{builtIn: true, can: Abilities{NoFiles: true, InStore: true, Redirects: true}}
	}
	if i := slices.IndexFunc(c.builtIns, func(k kind) bool { return k.name == set.Strategy }); i >= 0 {
		return c.builtIns[i]
	}
	if driver := strategy.RegisteredDrivers()[set.Strategy]; driver != nil {
		return driverKind(set.Strategy, "", driver)
	}
	return customKind
}

// kindOfRecord describes the strategy of a sandbox that exists. The program that
// made it may have registered other strategies than this one has, so the record
// decides: only a driver's sandbox has a path and no ref.
func (c *Catalog) kindOfRecord(r *record.Record) kind {
	k := c.kindOf(r.Setup)
	switch {
	case k.builtIn:
		return k
	case r.Ref != nil || r.Path == "":
		return customKind
	case k.driver == nil:
		return kind{can: Abilities{Placed: true, Redirects: true}}
	}
	return k
}

// Can says what a new sandbox of that setup will be able to do.
func (c *Catalog) Can(set record.Setup) Abilities { return c.kindOf(set).can }

// Exclude returns the patterns of the files that the strategy keeps for itself.
func (c *Catalog) Exclude(set record.Setup) []api.Text {
	if excluder, ok := c.kindOf(set).driver.(strategy.Excluder); ok {
		return rawtext.List(excluder.Exclude())
	}
	return nil
}

func (k kind) check() error {
	if k.available == nil {
		return nil
	}
	return k.available()
}

// customNames lists the strategies and drivers of this process and of the user's settings.
func customNames(user settings.User) []string {
	names := slices.Collect(maps.Keys(strategy.Registered()))
	names = slices.AppendSeq(names, maps.Keys(strategy.RegisteredDrivers()))
	names = slices.AppendSeq(names, maps.Keys(user.Custom))
	slices.Sort(names)
	return slices.Compact(names)
}

// Pick checks that the strategy which set names works here, and completes set.
func (c *Catalog) Pick(ctx context.Context, set *record.Setup, user settings.User) error {
	k := c.kindOf(record.Setup{Strategy: set.Strategy})
	if err := k.check(); err != nil {
		return api.Errorf(api.ErrUnavailable, "the strategy %s does not work here: %w\n"+
			"Or choose another, with the setting [sandbox] strategy or mount's --strategy; these work here: %s.", k.name, err, strings.Join(c.usable(user), ", "))
	}
	if k.builtIn || k.driver != nil || strategy.Registered()[set.Strategy] != nil {
		return nil
	}
	custom, ok := user.Custom[set.Strategy]
	if !ok {
		return api.Errorf(api.ErrNotFound, "there is no strategy named %s\nThe choices are: %s.",
			phrase.Quote(set.Strategy), strings.Join(append(strategy.BuiltIn(), customNames(user)...), ", "))
	}
	// The plugin is started anew, since it may have been mended or broken since its last use.
	p, err := c.startPlugin(ctx, set.Strategy, custom)
	if err != nil {
		return err
	}
	set.Plugin = &custom
	return p.Close()
}

func (c *Catalog) usable(user settings.User) []string {
	return slices.DeleteFunc(append(strategy.BuiltIn(), customNames(user)...), func(name string) bool {
		return c.kindOf(record.Setup{Strategy: name}).check() != nil
	})
}

// List describes the built-in strategies, and then the custom ones.
func (c *Catalog) List(ctx context.Context, user settings.User) (list []api.Strategy) {
	add := func(k kind, problem error) {
		s := api.Strategy{Name: k.name, Description: k.description, BuiltIn: k.builtIn, Available: problem == nil}
		if problem != nil {
			s.Problem = problem.Error()
		}
		switch {
		case k.can.Database:
			s.Commands = []string{"sql"}
		case k.can.SelfManaged:
			s.Commands = []string{"run", "export"}
		default:
			s.Commands = []string{"run", "undo", "update", "fork", "export", "restore PATH", "commit PATH"}
		}
		list = append(list, s)
	}
	for _, k := range c.builtIns {
		add(k, k.check())
	}
	for _, name := range customNames(user) {
		set := record.Setup{Strategy: name}
		k := c.kindOf(set)
		k.name, k.description = name, "registered by the program that owns the store"
		if k.driver != nil || strategy.Registered()[name] != nil {
			add(k, k.check())
			continue
		}
		k.description = "from " + user.Custom[name].Module
		add(k, c.Pick(ctx, &set, user))
	}
	return list
}

// implementation returns the strategy behind a self-managed sandbox.
func (c *Catalog) implementation(ctx context.Context, set record.Setup) (strategy.Strategy, error) {
	if set.Plugin != nil {
		return c.plugin(ctx, set.Strategy, *set.Plugin)
	}
	if set.Strategy == strategy.TransactionRollback {
		return c.database, nil
	}
	if impl := strategy.Registered()[set.Strategy]; impl != nil {
		return impl, nil
	}
	return nil, errMissing(set.Strategy)
}

func errMissing(name string) error {
	return api.Errorf(api.ErrUnavailable, "its strategy %s belongs to a program that does not own the store now\n"+
		"Start that program, or drop the sandbox with \"snapfs rm --force\".", phrase.Quote(name))
}

// plugin returns the running plugin, which it starts at the first use.
func (c *Catalog) plugin(ctx context.Context, name string, custom settings.Custom) (strategy.Strategy, error) {
	key := pluginKey{name, custom}
	if running, ok := c.plugins.Load(key); ok {
		return running.(*plugin.Plugin), nil
	}
	// No lock is held while a plugin starts, so that one that hangs holds up no other.
	p, err := c.startPlugin(ctx, name, custom)
	if err != nil {
		return nil, err
	}
	if running, ok := c.plugins.LoadOrStore(key, p); ok {
		return running.(*plugin.Plugin), p.Close()
	}
	return p, nil
}

func (c *Catalog) startPlugin(ctx context.Context, name string, custom settings.Custom) (*plugin.Plugin, error) {
	return plugin.Open(ctx, name, custom, plugin.Options{Dir: filepath.Join(c.pluginDir, name)})
}

// Close ends the plugins and the database connections.
func (c *Catalog) Close() error {
	var errs []error
	for _, p := range c.plugins.Range {
		errs = append(errs, p.(*plugin.Plugin).Close())
	}
	if closer, ok := c.database.(io.Closer); ok {
		errs = append(errs, closer.Close())
	}
	return errors.Join(errs...)
}
