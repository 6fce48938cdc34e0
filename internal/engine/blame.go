package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/blame"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Blame says which checkpoint last changed each line of a file.
func (e *Engine) Blame(ctx context.Context, req api.BlameRequest) (api.Blame, error) {
	return reading(ctx, e, "blame "+phrase.Quote(string(req.Path)), req.Target, func(ctx context.Context, s *sandbox) (api.Blame, error) {
		if rev, path, ok := strings.Cut(string(req.Path), ":"); ok && req.Qualified && req.Rev == "" {
			if _, err := s.history.At(rev); !errors.Is(err, api.ErrNotFound) {
				req.Rev, req.Path = rev, api.Text(path)
			}
		}
		search, err := fileToBlame(ctx, s, req)
		if err != nil {
			return api.Blame{}, err
		}
		found, err := blame.File(ctx, search)
		if errors.Is(err, changeset.ErrNotText) {
			return api.Blame{}, api.Errorf(api.ErrUnsupported, "%w\n\"snapfs log\" with its path lists the checkpoints that changed it.", err)
		}
		if err != nil {
			return api.Blame{}, err
		}
		if req.Rev == history.BaseRev && slices.ContainsFunc(found.Lines, func(line api.BlamedLine) bool { return line.Checkpoint == nil }) {
			return api.Blame{}, api.Errorf(api.ErrUnsupported, "the base has lines that the sandbox lacked at checkpoint %d, which made it\n"+
				"Name a checkpoint instead.", search.Last.Number)
		}
		if slices.ContainsFunc(found.Lines, func(line api.BlamedLine) bool { return line.OrEarlier }) {
			notify.Notef(ctx, "some lines may be older than they are marked, since gc --older-than gave up the versions before")
		}
		out := api.Blame{Lines: found.Lines, Checkpoints: make([]api.Checkpoint, len(found.Checkpoints))}
		for i, c := range found.Checkpoints {
			out.Checkpoints[i] = s.history.Describe(c)
			if turn := c.Turn(); turn != nil {
				out.Checkpoints[i].Prompt = e.steps.Prompt(s.rec, turn.ID)
			}
		}
		return out, nil
	})
}

// fileToBlame finds the state and the file that a request means.
func fileToBlame(ctx context.Context, s *sandbox, req api.BlameRequest) (search blame.Request, err error) {
	search.Trees, search.Pruned = s.rec.Trees, s.rec.State().IsPruned
	if search.Tree, err = s.filesAt(ctx, req.Rev); err != nil {
		return search, err
	}
	search.Last = s.rec.Head()
	if req.Rev != "" {
		if search.Last, err = s.history.At(req.Rev); err != nil {
			return search, err
		}
	}
	var file snapshot.Entry
	if search.Path, file, err = s.paths.file(search.Tree, req); err == nil && !file.Exists() {
		err = api.Errorf(api.ErrNotFound, "there is no such file\nFor one that was deleted, name a checkpoint that has it, as in \"snapfs blame 3:PATH\".")
	}
	return search, err
}
