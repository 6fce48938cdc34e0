package mcpserver

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/run/toolrun"
	"github.com/snapfs-go/snapfs/internal/run/trial"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

const (
	defaultTimeoutSeconds = 600
	// maxOutput is how much of the end of a failed run's output an agent gets.
	maxOutput = 4 << 10
)

// addFinders serves the tools that find the checkpoint behind a line or a failure.
func (s *server) addFinders(to *mcp.Server) {
	add(to, s, s.blame, &mcp.Tool{Name: "blame", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)},
		Description: "Show each line of a file with the checkpoint that last changed it, through renames. 0 marks a line from the start."})
	// The command may do anything outside the project, so an agent must ask as it would for its shell.
	add(to, s, s.bisect, &mcp.Tool{Name: "bisect", Annotations: &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(true)},
		Description: "Find the first checkpoint at which a shell command fails. Each run is in a throw-away copy of the project, " +
			"ignored files included. Status 0 passes and 125 skips a checkpoint."})
}

type blameInput struct {
	choice
	Path     string `json:"path" jsonschema:"the file"`
	Revision string `json:"revision,omitempty" jsonschema:"the state to read it in; the present state by default"`
	FromLine uint32 `json:"from_line,omitempty" jsonschema:"the first line to show"`
	ToLine   uint32 `json:"to_line,omitempty" jsonschema:"the last line to show"`
}

func (s *server) blame(ctx context.Context, t api.Target, in blameInput, out *answer) error {
	blame, err := client.Do(ctx, s.client, api.CallBlame, api.BlameRequest{Target: t, Rev: in.Revision, Path: api.Text(in.Path)})
	if err != nil {
		return err
	}
	total := len(blame.Lines)
	blame.Lines = slices.DeleteFunc(blame.Lines, func(line api.BlamedLine) bool {
		return line.Line < int(in.FromLine) || in.ToLine > 0 && line.Line > int(in.ToLine)
	})
	if len(blame.Lines) == 0 {
		out.Line(fmt.Sprintf("There are no such lines; the file has %d.", total))
	}
	out.Blame(blame)
	return nil
}

type bisectInput struct {
	choice
	Command string `json:"command" jsonschema:"a script for sh, which runs in the project's root"`
	Good    string `json:"good,omitempty" jsonschema:"a revision at which it passes; 0 by default"`
	Bad     string `json:"bad,omitempty" jsonschema:"a revision at which it fails; the present state by default"`
	Timeout uint16 `json:"timeout,omitempty" jsonschema:"the seconds after which one run counts as failed; 600 by default"`
}

func (s *server) bisect(ctx context.Context, t api.Target, in bisectInput, out *answer) error {
	var output tail
	req := toolrun.Request{
		Step: api.BeginStepRequest{Target: t, Command: []api.Text{"sh", "-c", api.Text(in.Command)}},
		Env:  os.Environ(), Stdout: &output, Stderr: &output,
		Timeout: time.Duration(cmp.Or(in.Timeout, defaultTimeoutSeconds)) * time.Second,
	}
	// The last run to fail is always the earliest state that does.
	var failure string
	search := trial.Search{Good: in.Good, Bad: in.Bad, Tried: func(run api.BisectRun) {
		printed := output.take()
		if run.ExitCode != 0 && run.ExitCode != api.ExitSkip {
			failure = render.Tried(run) + ", and its output ends:\n" + printed
		}
	}}
	owner := trial.Through(s.client, &req)
	first, err := trial.Bisect(ctx, owner, req, search)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, failure)
	}
	out.Line(fmt.Sprintf("The command first fails at checkpoint %d", first.Number))
	out.Log([]api.Checkpoint{first})
	out.Line(failure)
	return nil
}

// tail keeps the end of what is written to it. It is safe for concurrent use.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.kept = append(t.kept, p...)
	t.kept = t.kept[max(0, len(t.kept)-maxOutput):]
	return len(p), nil
}

// take returns what is kept, and forgets it.
func (t *tail) take() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	text := string(t.kept)
	t.kept = nil
	return text
}
