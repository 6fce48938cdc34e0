package engine

import (
	"context"
	"errors"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/plugin"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/strategy"
)

// builtIn is one of the strategies that come with snapfs. It has a driver or
// an implementation, or neither if it is the FUSE view.
type builtIn struct {
	name, description string
	available         func() error
	driver            workdir.Driver
	impl              strategy.Strategy
}

// catalog knows the strategies of one engine.
type catalog struct {
	builtIns []builtIn
	// dir holds a directory for each plugin.
	dir string

	mu      sync.Mutex
	plugins map[pluginKey]*plugin.Plugin
}

// pluginKey has the name too, since each name has a directory of its own.
type pluginKey struct {
	name   string
	custom settings.Custom
}

func (c *catalog) builtIn(name string) (builtIn, bool) {
	i := slices.IndexFunc(c.builtIns, func(b builtIn) bool { return b.name == name })
	if i < 0 {
		return builtIn{}, false
	}
	return c.builtIns[i], true
}

// customNames lists the strategies of this process and of the user's settings.
func customNames(user settings.User) []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(strategy.Registered())), maps.Keys(user.Custom))
	slices.Sort(all)
	return slices.Compact(all)
}

// pick checks that the strategy which set names works here, and completes set.
func (c *catalog) pick(ctx context.Context, set *setup, user settings.User) error {
	if b, ok := c.builtIn(set.Strategy); ok {
		if err := b.available(); err != nil {
			return api.Errorf(api.ErrUnavailable, "the strategy %s does not work here: %w\nOr choose another with --strategy; these work here: %s.",
				b.name, err, strings.Join(c.usable(user), ", "))
		}
		return nil
	}
	if strategy.Registered()[set.Strategy] != nil {
		return nil
	}
	custom, ok := user.Custom[set.Strategy]
	if !ok {
		return api.Errorf(api.ErrNotFound, "there is no strategy named %s\nThe choices are: %s.",
			phrase.Quote(set.Strategy), strings.Join(append(strategy.BuiltIn(), customNames(user)...), ", "))
	}
	// Opened anew, so that a plugin which was mended or broken since is seen as it is.
	p, err := c.open(ctx, set.Strategy, custom)
	if err != nil {
		return err
	}
	set.Plugin = &custom
	return p.Close()
}

func (c *catalog) usable(user settings.User) (names []string) {
	for _, b := range c.builtIns {
		if b.available() == nil {
			names = append(names, b.name)
		}
	}
	return append(names, customNames(user)...)
}

// implementation returns the nine methods behind a delegated sandbox.
func (c *catalog) implementation(ctx context.Context, set setup) (strategy.Strategy, error) {
	if set.Plugin != nil {
		return c.plugin(ctx, set.Strategy, *set.Plugin)
	}
	if b, _ := c.builtIn(set.Strategy); b.impl != nil {
		return b.impl, nil
	}
	if impl := strategy.Registered()[set.Strategy]; impl != nil {
		return impl, nil
	}
	return nil, api.Errorf(api.ErrUnavailable,
		"its strategy %s belongs to a program that does not own the store now\nStart that program, or drop the sandbox with \"snapfs rm --force\".",
		phrase.Quote(set.Strategy))
}

func (c *catalog) plugin(ctx context.Context, name string, custom settings.Custom) (strategy.Strategy, error) {
	key := pluginKey{name, custom}
	c.mu.Lock()
	known := c.plugins[key]
	c.mu.Unlock()
	if known != nil {
		return known, nil
	}
	// Not under the lock: one that hangs must not hold up the others.
	p, err := c.open(ctx, name, custom)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	known = c.plugins[key]
	if known == nil {
		c.plugins[key] = p
	}
	c.mu.Unlock()
	if known != nil {
		return known, p.Close() // this waits for the process to end
	}
	return p, nil
}

func (c *catalog) open(ctx context.Context, name string, custom settings.Custom) (*plugin.Plugin, error) {
	return plugin.Open(ctx, name, custom, plugin.Options{Dir: filepath.Join(c.dir, name)})
}

func (c *catalog) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	var errs []error
	for _, p := range c.plugins {
		errs = append(errs, p.Close())
	}
	for _, b := range c.builtIns {
		if closer, ok := b.impl.(io.Closer); ok {
			errs = append(errs, closer.Close())
		}
	}
	return errors.Join(errs...)
}

// Strategies lists the built-in and custom strategies.
func (e *Engine) Strategies(ctx context.Context, caller api.Caller) ([]api.Strategy, error) {
	return call(ctx, e, "list the strategies", func(ctx context.Context) (list []api.Strategy, err error) {
		user, err := settings.LoadUser(string(caller.Config))
		if err != nil {
			return nil, err
		}
		add := func(s api.Strategy, problem error) {
			if s.Available = problem == nil; problem != nil {
				s.Problem = problem.Error()
			}
			list = append(list, s)
		}
		for _, b := range e.catalog.builtIns {
			commands := []string{"run", "undo", "update", "fork", "export", "restore PATH", "commit PATH"}
			if b.impl != nil {
				commands = []string{"sql"}
			}
			add(api.Strategy{Name: b.name, Description: b.description, BuiltIn: true, Commands: commands}, b.available())
		}
		for _, name := range customNames(user) {
			description := "registered by the program that owns the store"
			if strategy.Registered()[name] == nil {
				description = "from " + user.Custom[name].Module
			}
			add(api.Strategy{Name: name, Description: description, Commands: []string{"run", "export"}},
				e.catalog.pick(ctx, &setup{Strategy: name}, user))
		}
		return list, nil
	})
}
