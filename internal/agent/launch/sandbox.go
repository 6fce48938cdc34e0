package launch

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Place says which sandbox an agent is to work in.
type Place struct {
	api.Target
	api.Caller
	// Fork, unless empty, names a new sandbox to make from that one.
	Fork string
}

// Open returns the sandbox, mounted. If the project has none, it makes one.
func (p Place) Open(ctx context.Context, c client.Client) (api.Sandbox, error) {
	if p.Fork != "" {
		if err := names.Check("sandbox", p.Fork); err != nil {
			return api.Sandbox{}, err
		}
	}
	sandbox, err := p.prepare(ctx, c)
	// Each fork adds a candidate, and the next one must still know where to start.
	if p.Fork != "" && errors.Is(err, api.ErrAmbiguous) {
		if p.Sandbox = p.namedAfterProject(ctx, c); p.Sandbox != "" {
			sandbox, err = p.prepare(ctx, c)
		}
	}
	if err != nil {
		return sandbox, err
	}
	// A daemon that does not know this call would record no turns. Its error asks for a restart.
	target := api.Target{Sandbox: sandbox.Name}
	if _, err := client.Do(ctx, c, api.CallTurns, api.LogRequest{Target: target, Limit: 1}); err != nil {
		return sandbox, err
	}
	if p.Fork != "" {
		fork, err := client.Do(ctx, c, api.CallFork, api.ForkRequest{Target: target, Name: p.Fork})
		if err == nil {
			notify.Notef(ctx, "made the sandbox %s, a fork of %s", fork.Name, sandbox.Name)
		}
		return fork, err
	}
	if sandbox.Path == sandbox.Source {
		return sandbox, api.Errorf(api.ErrUnsupported,
			"the sandbox %s has no isolation, so the agent would change the real files in %s\nAdd --fork NAME to give it one that has.",
			sandbox.Name, phrase.Quote(string(sandbox.Source)))
	}
	return sandbox, nil
}

// prepare finds or makes the sandbox just as "snapfs run" does.
func (p Place) prepare(ctx context.Context, c client.Client) (api.Sandbox, error) {
	step, err := client.Do(ctx, c, api.CallBeginStep, api.BeginStepRequest{Target: p.Target, Caller: p.Caller, Create: true, NoStep: true})
	return step.Sandbox, err
}

// namedAfterProject returns the sandbox that has the name of the project's directory, or "".
func (p Place) namedAfterProject(ctx context.Context, c client.Client) string {
	all, _ := client.Do(ctx, c, api.CallList, api.Empty{}) // The caller has an error to report already.
	for _, s := range all {
		if source := string(s.Source); abspath.Within(string(p.Cwd), source) && s.Name == names.After(source) {
			return s.Name
		}
	}
	return ""
}
