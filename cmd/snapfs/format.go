package main

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

// format is how diff and show list changes.
type format struct{ stat, nameStatus, zero, all bool }

func (f *format) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.stat, "stat", false, "count the changed lines of each file")
	flags.BoolVar(&f.nameStatus, "name-status", false, "print a letter and the path of every change")
	flags.BoolVarP(&f.zero, "null", "z", false, "with --name-status, end each field with NUL and quote nothing")
	flags.BoolVar(&f.all, "all", false, "fold neither git's directories nor ignored paths")
}

// listing says what to ask for.
func (f format) listing(paths []string, json bool) (api.Listing, error) {
	switch {
	case f.zero && !f.nameStatus:
		return api.Listing{}, usagef("-z needs --name-status")
	case f.nameStatus && (f.stat || json):
		return api.Listing{}, usagef("--name-status goes with neither --stat nor --json")
	}
	return api.Listing{Paths: rawtext.List(paths), Fold: !f.all && !f.nameStatus && !json, Lines: f.stat}, nil
}

func (f format) isPatch(json bool) bool { return !json && !f.stat && !f.nameStatus }

// printList prints changes in the forms other than a patch.
func (f format) printList(p *render.Printer, diff api.Diff) {
	if f.nameStatus {
		p.NameStatus(diff.Changes, f.zero)
	} else {
		p.Stat(diff)
	}
}

// printPatch prints a patch after what p already holds. In a pipe, the folds
// go to standard error, so that the output stays a patch.
func (c *cli) printPatch(ctx context.Context, p *render.Printer, req api.DiffRequest) error {
	req.ForPeople = c.out.Terminal
	var diff api.Diff
	err := p.Patch(func(w io.Writer) (err error) {
		diff, err = client.Download(ctx, c.client, api.CallPatch, req, w)
		return err
	})
	if err := cmp.Or(err, p.Flush()); err != nil {
		return err
	}
	if !c.out.Terminal {
		p = render.New(c.console.Stream)
	}
	p.Folds(diff.Folds)
	return p.Flush()
}
