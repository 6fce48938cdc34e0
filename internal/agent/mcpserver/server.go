// Package mcpserver offers a sandbox's history to an agent, over the Model
// Context Protocol. It is a client of the store's owner, as the command line is.
//
// An agent reaches only the sandbox that it works in and the forks that it
// makes, and nothing here writes to the source of an isolated sandbox.
package mcpserver

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/version"
)

const instructions = `snapfs keeps a history of the project's files, changes by shell commands included.
Make a checkpoint before something risky, and use undo or restore to take changes back.
A revision is a string: a checkpoint's number such as "3", a tag, or "base". Paths are relative to the project's root.
Only the user can commit a sandbox's changes to its source.`

type server struct {
	client   client.Client
	locating api.HookRequest

	mu sync.Mutex // guards the fields below
	// own is found at the first call, since that may take a first import.
	own   string
	forks []string
}

// New returns a server for the agent whose sandbox locating finds.
func New(c client.Client, locating api.HookRequest) *mcp.Server {
	s := &server{client: c, locating: locating}
	out := mcp.NewServer(&mcp.Implementation{Name: "snapfs", Version: version.String()}, &mcp.ServerOptions{Instructions: instructions})
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds := &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	rewrites := &mcp.ToolAnnotations{DestructiveHint: new(true), OpenWorldHint: new(false)}
	add(out, s, s.checkpoint, &mcp.Tool{Name: "checkpoint", Annotations: adds,
		Description: "Save the present state of all files, and return the checkpoint's number."})
	add(out, s, s.list, &mcp.Tool{Name: "list", Annotations: reads,
		Description: "List the checkpoints, newest first, with what each changed."})
	add(out, s, s.diff, &mcp.Tool{Name: "diff", Annotations: reads,
		Description: "Show changes as a patch: by default, all since the base."})
	add(out, s, s.restore, &mcp.Tool{Name: "restore", Annotations: rewrites,
		Description: "Put an earlier state back, whole or at some paths. The present state is saved first, so this can be taken back."})
	add(out, s, s.undo, &mcp.Tool{Name: "undo", Annotations: rewrites,
		Description: "Reverse the changes of one checkpoint and keep all later work. If later work conflicts, nothing is changed."})
	add(out, s, s.fork, &mcp.Tool{Name: "fork", Annotations: adds,
		Description: "Make an independent, writable copy of the project at once, to try something in, and return its directory."})
	s.addFinders(out)
	add(out, s, s.comments, &mcp.Tool{Name: "comments", Annotations: adds,
		Description: "List the comments that the user has left on files and that have not come with a prompt yet. Close those that you have dealt with."})
	return out
}

// choice is part of every tool's input.
type choice struct {
	Sandbox string `json:"sandbox,omitempty" jsonschema:"the name of a fork that you made; by default, the sandbox that you work in"`
}

func (c choice) chosen() string { return c.Sandbox }

// add serves a tool, whose answer is what it writes to out, and then the notes.
func add[In interface{ chosen() string }](to *mcp.Server, s *server, run func(context.Context, api.Target, In, *answer) error, tool *mcp.Tool) {
	mcp.AddTool(to, tool, func(ctx context.Context, _ *mcp.CallToolRequest, in In) (*mcp.CallToolResult, any, error) {
		out := newAnswer()
		ctx = notify.To(ctx, notify.Listener{Note: out.note})
		name, err := s.choose(ctx, in.chosen())
		if err == nil {
			err = run(ctx, api.Target{Sandbox: name}, in, out)
		}
		if err != nil {
			return nil, nil, err
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: out.text()}}}, nil, nil
	})
}

func (s *server) choose(ctx context.Context, name string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.own == "" {
		sandbox, err := client.Do(ctx, s.client, api.CallHook, s.locating)
		if err != nil {
			return "", err
		}
		s.own = sandbox.Name
	}
	if name == "" {
		return s.own, nil
	}
	if allowed := append([]string{s.own}, s.forks...); !slices.Contains(allowed, name) {
		return "", api.Errorf(api.ErrNotFound, "%s is not one of your sandboxes, which are: %s", phrase.Quote(name), strings.Join(allowed, ", "))
	}
	return name, nil
}
