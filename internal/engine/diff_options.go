package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/snapshot"
)

// This file has what the options of a diff add to the comparing of two trees.

// check refuses options that make no sense, together or for this sandbox.
func (c comparing) check() error {
	req := c.req
	if req.Context != nil && *req.Context < 0 {
		return api.Errorf(api.ErrInvalid, "the number of lines of context is negative")
	}
	if req.Plan != "" && req.From+req.To+req.Of+req.Turn+req.Against != "" {
		return api.Errorf(api.ErrInvalid, "a plan has both of its sides, so it goes with no revision, turn or other sandbox")
	}
	if req.Against != "" {
		if req.From+req.To+req.Of+req.Turn != "" {
			return api.Errorf(api.ErrInvalid, "another sandbox is compared as it is now, so it goes with no revision or turn\nGive one or the other.")
		}
		_, err := otherSandbox(c.s, req.Against)
		return err
	}
	if c.s.work.Can().Ledger && (req.Hunks || len(req.Globs) > 0) {
		return c.s.work.RequireHistory("files, and so no hunks or globs")
	}
	return nil
}

// againstTrees returns the present files of the other sandbox, and of this one.
func (c comparing) againstTrees(ctx context.Context) (before, after snapshot.Entry, err error) {
	other, err := otherSandbox(c.s, c.req.Against)
	if err != nil {
		return before, after, err
	}
	if before, err = other.filesAt(ctx, ""); err != nil {
		return before, after, err
	}
	after, err = c.s.filesAt(ctx, "")
	return before, after, err
}

func parseGlobs(patterns []api.Text) (changeset.Globs, error) {
	globs, err := changeset.ParseGlobs(rawtext.Strings(patterns))
	if err != nil {
		return globs, api.Errorf(api.ErrInvalid, "%w\nWrite a glob as in a .gitignore, such as '*.go' or 'src/**/*_test.go'.", err)
	}
	return globs, nil
}

// narrow drops the changes that no glob matches, and those of white space if that is ignored.
func (c comparing) narrow(changes []changeset.Change) ([]changeset.Change, error) {
	globs, err := parseGlobs(c.req.Globs)
	if err != nil {
		return nil, err
	}
	changes = slices.DeleteFunc(changes, func(change changeset.Change) bool { return !globs.Match(change) })
	if !c.req.IgnoreSpace {
		return changes, nil
	}
	var kept []changeset.Change
	for _, change := range changes {
		onlySpace, err := changeset.OnlySpace(c.s.rec.Trees, change)
		if err != nil {
			return nil, err
		}
		if !onlySpace {
			kept = append(kept, change)
		}
	}
	return kept, nil
}

func (c comparing) patchOptions(ctx context.Context) (changeset.PatchOptions, error) {
	sha256, err := c.s.usesSHA256(ctx)
	return changeset.PatchOptions{
		ForPeople: c.req.ForPeople, SHA256: sha256, Context: c.req.Context, IgnoreSpace: c.req.IgnoreSpace, HunkIDs: c.req.Hunks,
	}, err
}

// addLines gives each of described the counts of the change that it describes.
func (c comparing) addLines(ctx context.Context, described []api.Change, changes []changeset.Change) (err error) {
	count := changeset.CountLines
	if c.req.IgnoreSpace {
		count = changeset.CountLinesIgnoringSpace
	}
	for i, change := range changes {
		lines := &api.Lines{OldBytes: change.Old.Size, NewBytes: change.New.Size}
		if lines.Added, lines.Deleted, lines.Binary, err = count(ctx, c.s.rec.Trees, change); err != nil {
			return err
		}
		described[i].Lines = lines
	}
	return nil
}

// addHunks gives each of described the hunks of the change that it describes. Those that
// cannot be chosen are only given for people to read.
func (c comparing) addHunks(ctx context.Context, described []api.Change, changes []changeset.Change) error {
	opts, err := c.patchOptions(ctx)
	if err != nil {
		return err
	}
	for i, change := range changes {
		choosable := change.Choosable() && !containers.IsInside(change.Path)
		if !choosable && !c.req.ForPeople {
			continue
		}
		change.Path, change.OldPath = strings.TrimPrefix(change.Path, "/"), strings.TrimPrefix(change.OldPath, "/")
		hunks, err := changeset.Hunks(ctx, c.s.rec.Trees, change, opts)
		if err != nil {
			return err
		}
		described[i].Hunks = describeHunks(hunks, choosable)
	}
	return nil
}
