package review

import (
	"cmp"
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

// checkpoint adds to the API's the words that the command line has for it.
type checkpoint struct {
	api.Checkpoint
	Title   string `json:"title"`
	Typed   string `json:"typed,omitempty"`
	Called  string `json:"called,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	Failed  bool   `json:"failed,omitempty"`
}

func describeCheckpoint(c api.Checkpoint) checkpoint {
	out := checkpoint{Checkpoint: c}
	what := c.Kind
	if c.Number == 0 {
		what = "The start"
	}
	message, _, _ := strings.Cut(c.Message, "\n")
	if step := c.StepDetails; step != nil {
		out.Typed, out.Outcome = render.CommandOf(step), render.OutcomeOf(step)
		out.Failed = step.ExitCode != 0 && !step.ExitUnknown
		what = cmp.Or(out.Typed, step.Tool, what)
		// An agent's call has a message such as "Bash: make". The page names the tool apart.
		if rest, ok := strings.CutPrefix(message, step.Tool+": "); ok {
			message, out.Called = rest, step.Tool
		}
	}
	out.Title = cmp.Or(message, what)
	return out
}

func (p project) log(ctx context.Context, req api.LogRequest) ([]checkpoint, error) {
	log, err := client.Do(ctx, p.client, api.CallLog, req)
	out := make([]checkpoint, len(log))
	for i, c := range log {
		out[i] = describeCheckpoint(c)
	}
	return out, err
}
