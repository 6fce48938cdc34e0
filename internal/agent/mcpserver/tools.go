package mcpserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

const defaultLimit = 30

type checkpointInput struct {
	choice
	Message string `json:"message,omitempty" jsonschema:"what this state is"`
	Tag     string `json:"tag,omitempty" jsonschema:"a name to refer to it by"`
}

func (s *server) checkpoint(ctx context.Context, t api.Target, in checkpointInput, out *answer) error {
	req := api.CheckpointRequest{Target: t, Message: in.Message}
	if in.Tag != "" {
		req.Tags = []string{in.Tag}
	}
	c, err := client.Do(ctx, s.client, api.CallCheckpoint, req)
	out.Line(fmt.Sprintf("Saved checkpoint %d of %s.", c.Number, t.Sandbox))
	return err
}

type listInput struct {
	choice
	Paths []string `json:"paths,omitempty" jsonschema:"only the checkpoints that changed these"`
	Limit uint16   `json:"limit,omitempty" jsonschema:"how many of the newest to list; 30 by default"`
}

func (s *server) list(ctx context.Context, t api.Target, in listInput, out *answer) error {
	log, err := client.Do(ctx, s.client, api.CallLog, api.LogRequest{
		Target: t, Paths: rawtext.List(in.Paths), Limit: cmp.Or(int(in.Limit), defaultLimit), Summaries: true,
	})
	out.Log(log)
	return err
}

type diffInput struct {
	choice
	From  string   `json:"from,omitempty" jsonschema:"the older revision; base by default"`
	To    string   `json:"to,omitempty" jsonschema:"the newer revision; the present state by default"`
	Of    string   `json:"of,omitempty" jsonschema:"in place of from and to: the one checkpoint whose changes to show"`
	Paths []string `json:"paths,omitempty" jsonschema:"only changes at or below these"`
	Stat  bool     `json:"stat,omitempty" jsonschema:"count each file's changed lines, in place of a patch"`
}

func (s *server) diff(ctx context.Context, t api.Target, in diffInput, out *answer) error {
	if in.Of != "" && in.From+in.To != "" {
		return errors.New(`"of" goes with neither "from" nor "to"`)
	}
	req := api.DiffRequest{
		Target: t, From: in.From, To: in.To, Of: in.Of, ForPeople: true,
		Listing: api.Listing{Paths: rawtext.List(in.Paths), Fold: true, Lines: in.Stat},
	}
	if in.Stat {
		diff, err := client.Do(ctx, s.client, api.CallDiff, req)
		out.Stat(diff)
		return err
	}
	diff, err := client.Download(ctx, s.client, api.CallPatch, req, out)
	out.Folds(diff.Folds)
	return err
}

type restoreInput struct {
	choice
	Revision string   `json:"revision" jsonschema:"the state to put back"`
	Paths    []string `json:"paths,omitempty" jsonschema:"only these; required where you work in the user's real files"`
}

func (s *server) restore(ctx context.Context, t api.Target, in restoreInput, out *answer) error {
	req := api.RestoreRequest{Target: t, Rev: in.Revision, Paths: rawtext.List(in.Paths), Summary: true}
	if err := api.RefuseEmpty(req.Paths); err != nil {
		return err
	}
	outcome, err := client.Do(ctx, s.client, api.CallRestore, req)
	if errors.Is(err, api.ErrNeedsForce) {
		return errors.New("these are the user's real files, which only the user may rewind as a whole; name the paths to restore, or undo single steps")
	} else if err != nil {
		return err
	}
	out.Restored(in.Revision, outcome)
	out.Line(fmt.Sprintf("The state before this is checkpoint %d.", outcome.Previous))
	return nil
}

type undoInput struct {
	choice
	Revision string `json:"revision,omitempty" jsonschema:"the checkpoint to reverse; by default, the last step that changed something"`
}

func (s *server) undo(ctx context.Context, t api.Target, in undoInput, out *answer) error {
	outcome, err := client.Do(ctx, s.client, api.CallUndo, api.UndoRequest{Target: t, Rev: in.Revision, SpareSource: true})
	if err == nil {
		out.Undone(outcome)
	}
	return err
}

type forkInput struct {
	choice
	Name string `json:"name" jsonschema:"the new sandbox's name: letters, digits, dots, dashes and underscores"`
	At   string `json:"at,omitempty" jsonschema:"the revision to start from; the present state by default"`
}

func (s *server) fork(ctx context.Context, t api.Target, in forkInput, out *answer) error {
	fork, err := client.Do(ctx, s.client, api.CallFork, api.ForkRequest{Target: t, Name: in.Name, At: in.At})
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.forks = append(s.forks, fork.Name)
	out.Line(fmt.Sprintf("The sandbox %s is at %s", fork.Name, fork.Path))
	return nil
}
