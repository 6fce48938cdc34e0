// Package plugin runs a custom strategy in a process of its own: an executable
// that speaks the protocol of docs/plugins.md, or a Python class under the host
// in host.py.
//
// Nothing that the process does is trusted. If it hangs, dies or breaks the
// protocol, that call fails, the process is ended, and the next call starts
// another.
package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

const (
	protocol       = 1
	defaultTimeout = time.Minute
	// A short limit on calls must not stop an interpreter from starting on a
	// busy machine.
	minStartTimeout = 5 * time.Second
)

// Options are what a plugin's owner decides.
type Options struct {
	// Dir is a lasting, absolute directory for the plugin's sandboxes. It is
	// made if it is missing, and given to the plugin as $SNAPFS_PLUGIN_DIR.
	Dir string
}

// Plugin is a [strategy.Strategy] in another process. It is safe for concurrent
// use; calls take turns.
type Plugin struct {
	name   string
	custom settings.Custom
	opts   Options

	life context.Context // ends with Close
	end  context.CancelFunc

	turn    chan struct{} // holding its one slot guards process
	process *process      // nil until a call needs one
}

// Open starts a plugin and checks that it has the nine methods. The context
// governs only that.
func Open(ctx context.Context, name string, c settings.Custom, opts Options) (*Plugin, error) {
	p := &Plugin{name: name, custom: c, opts: opts, turn: make(chan struct{}, 1)}
	p.custom.Timeout = cmp.Or(c.Timeout, defaultTimeout)
	if err := p.start(ctx); err != nil {
		return nil, err
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p, nil
}

// Close ends the process, and with it any call. Sandboxes stay as they are.
func (p *Plugin) Close() error {
	p.end()
	p.turn <- struct{}{}
	defer func() { <-p.turn }()
	if p.process != nil {
		p.process.dismiss()
		p.process = nil
	}
	return nil
}

// start makes a process and shakes hands. It checks each time, since the
// plugin's files may have changed.
func (p *Plugin) start(ctx context.Context) error {
	cmd, err := command(p.custom, p.opts)
	if err == nil {
		p.process, err = spawn(cmd)
	}
	if err != nil {
		return api.Errorf(api.ErrUnavailable, "the strategy %s cannot start: %w\nCheck [sandbox.custom_strategies.%s] in your settings.", p.name, err, p.name)
	}
	hello := params{"protocol": protocol, "name": p.name, "class": p.custom.Class, "dir": rawtext.Text(p.opts.Dir)}
	missing := []string{"create", "read", "write", "diff", "commit", "rollback", "checkpoint", "restore_checkpoint", "cleanup"}
	err = p.exchange(ctx, max(p.custom.Timeout, minStartTimeout), "initialize", hello, func(raw json.RawMessage) error {
		var answer struct {
			Protocol int      `json:"protocol"`
			Methods  []string `json:"methods"`
		}
		if err := decode(raw, &answer); err != nil {
			return err
		}
		if answer.Protocol != protocol {
			return fmt.Errorf("it speaks protocol %d, and this snapfs speaks %d", answer.Protocol, protocol)
		}
		missing = slices.DeleteFunc(missing, func(m string) bool { return slices.Contains(answer.Methods, m) })
		return nil
	})
	if err == nil && len(missing) > 0 {
		err = fmt.Errorf("the strategy %s lacks these methods: %s\nAdd them; docs/plugins.md describes each.", p.name, strings.Join(missing, ", ")) //nolint:staticcheck // sentences for the user
	}
	if err == nil {
		return nil
	}
	if p.process != nil {
		p.process.dismiss()
		p.process = nil
	}
	if ctx.Err() != nil {
		return err
	}
	return api.Errorf(api.ErrUnavailable, "%v", err)
}

// call makes one call in its turn. If accept refuses the result, the plugin has
// broken the protocol.
func (p *Plugin) call(ctx context.Context, method string, args params, accept func(json.RawMessage) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(p.life, func() { cancel(api.ErrClosed) })()
	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
	}
	if p.life.Err() != nil {
		cancel(api.ErrClosed)
	}
	if ctx.Err() != nil {
		return p.interrupted(ctx, method)
	}
	if p.process != nil && p.process.spent() {
		p.process.kill()
		p.process = nil
	}
	if p.process == nil {
		if err := p.start(ctx); err != nil {
			return err
		}
	}
	return p.exchange(ctx, p.custom.Timeout, method, args, accept)
}

// exchange sends a request to the process, and ends the process unless the
// answer is a sound one.
func (p *Plugin) exchange(ctx context.Context, limit time.Duration, method string, args params, accept func(json.RawMessage) error) error {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := p.process.request(limited, method, args)
	if refusal, ok := errors.AsType[*remoteError](err); ok {
		return api.Errorf(refusal.kind(), "the strategy %s failed in %s: %s", p.name, method, refusal)
	}
	if err == nil {
		if err = accept(result); err == nil {
			return nil
		}
	}
	late, failed := limited.Err() != nil, p.process
	p.process = nil
	if errors.Is(err, errGone) && !late {
		failed.dismiss()
	} else {
		failed.interrupt()
	}

	var what string
	advice := "See docs/plugins.md for the protocol."
	switch {
	case ctx.Err() != nil:
		return p.interrupted(ctx, method)
	case late:
		what = fmt.Sprintf("did not answer %s within %v", method, limit)
		advice = fmt.Sprintf("If it needs longer, set timeout under [sandbox.custom_strategies.%s].", p.name)
	case errors.Is(err, errGone):
		what = fmt.Sprintf("ended during %s (%v)", method, failed.cmd.ProcessState)
		advice = "The next call starts it again."
	default:
		what = fmt.Sprintf("gave a bad answer to %s: %v", method, err)
	}
	if method == "commit" {
		advice += " The commit may have reached the source, in whole or in part: check it."
	}
	return api.Errorf(api.ErrFailed, "the strategy %s %s\n%s%s", p.name, what, failed.stderr.quote(), advice)
}

func (p *Plugin) interrupted(ctx context.Context, method string) error {
	if errors.Is(context.Cause(ctx), api.ErrClosed) {
		return api.Errorf(api.ErrClosed, "the strategy %s is closed", p.name)
	}
	return api.Errorf(api.ErrFailed, "the strategy %s was stopped in %s: %w", p.name, method, ctx.Err())
}
