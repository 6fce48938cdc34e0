package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/ui/render"
)

// format is how diff, show and log list changes.
type format struct {
	stat, nameStatus, nameOnly, zero, all bool
	hunks, ignoreSpace                    bool
	globs                                 []string
	// context is nil unless -U was given.
	context *int
}

func (f *format) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.stat, "stat", false, "count the changed lines of each file")
	flags.BoolVar(&f.nameStatus, "name-status", false, "print a letter and the path of every change")
	flags.BoolVar(&f.nameOnly, "name-only", false, "print the path of every change")
	flags.BoolVarP(&f.zero, "null", "z", false, "with --name-status or --name-only, end each field with NUL and quote nothing")
	flags.BoolVar(&f.all, "all", false, "fold neither git's directories nor ignored paths")
	flags.StringArrayVar(&f.globs, "glob", nil, "keep to the paths that match `PATTERN`, written as in a .gitignore (repeatable)")
	flags.BoolVarP(&f.ignoreSpace, "ignore-all-space", "w", false, "ignore white space when comparing lines")
	flags.FuncP("unified", "U", "show `N` unchanged lines around each change (default 3)", func(text string) error {
		n, err := strconv.Atoi(text)
		if err != nil || n < 0 {
			return errors.New("give a number of lines, from 0 up")
		}
		f.context = &n
		return nil
	})
}

func (f *format) addHunksFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.hunks, "hunks", false, `show the id of each hunk, for "commit --hunk" and "rollback --hunk"`)
}

// listing says what to ask for.
func (f format) listing(paths []string, json bool) (api.Listing, error) {
	switch {
	case f.zero && !f.names():
		return api.Listing{}, usagef("-z needs --name-status or --name-only")
	case f.nameStatus && (f.stat || json):
		return api.Listing{}, usagef("--name-status goes with neither --stat nor --json")
	case f.nameOnly && (f.stat || f.nameStatus || json):
		return api.Listing{}, usagef("--name-only goes with none of --name-status, --stat and --json")
	case f.hunks && !json && !f.isPatch(json):
		return api.Listing{}, usagef("--hunks shows a patch, so it goes with none of --name-only, --name-status and --stat")
	}
	return api.Listing{
		Paths: rawtext.List(paths), Globs: rawtext.List(f.globs), Fold: !f.all && !f.names() && !json,
		Lines: f.stat, Hunks: f.hunks, Context: f.context, IgnoreSpace: f.ignoreSpace,
	}, nil
}

// names reports whether a bare list of paths is wanted.
func (f format) names() bool { return f.nameStatus || f.nameOnly }

func (f format) isPatch(json bool) bool { return !json && !f.stat && !f.names() }

// printList prints changes in the forms other than a patch.
func (f format) printList(p *render.Printer, diff api.Diff) {
	switch {
	case f.nameStatus:
		p.NameStatus(diff.Changes, f.zero)
	case f.nameOnly:
		p.NameOnly(diff.Changes, f.zero)
	default:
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
