// Package bench measures snapfs beside the peers that are installed. It is what
// "snapfs bench" runs.
//
// Everything happens in one scratch directory, on copies. A row is a function
// that sets contestants up and lets them take turns; what they record ends in a
// [Report], which holds it against the targets.
package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Options say what to measure.
type Options struct {
	// Program is the path of snapfs.
	Program string
	// Project is the directory to take a copy of, or "" for a generated one.
	Project string
	// Repository is a git repository whose history the row "replay" uses, or "".
	Repository string
	// Scratch is the directory under which all work is done.
	Scratch string
	// Rows names the rows to run. Without any, Effort chooses.
	Rows   []string
	Effort Effort
	// Engine is the address of a container engine that may be used, or "".
	// Image is an image with a shell that it already has.
	Engine, Image string
}

// Effort sizes a run.
type Effort struct {
	// Everything includes the slow rows, and the project at ten times its size.
	Everything bool
	// Rounds is the most turns that a contestant gets. One that is too slow to
	// take them all within Share takes fewer, but at least Least.
	Rounds, Least int
	Share         time.Duration
	// Files is the size of a generated project, and Large that of a large file.
	Files int
	Large int64
	// Checkpoints is the length of a long history.
	Checkpoints int
	// Commits is the length of a replayed history. A generated one is five times as long.
	Commits int
	// Many is the number of files in a very large tree.
	Many int
	// Idle is how long a daemon rests before its memory is read.
	Idle time.Duration
}

// Quick is a run of about a minute.
func Quick() Effort {
	return Effort{Rounds: 30, Least: 1, Share: time.Second, Files: 3000, Large: 128 << 20, Checkpoints: 2000, Commits: 100, Many: 100_000, Idle: 3 * time.Second}
}

// Full is the run for which the targets are set.
func Full() Effort {
	return Effort{Everything: true, Rounds: 100, Least: 3, Share: 6 * time.Second, Files: 11000, Large: 1 << 30, Checkpoints: 10000, Commits: 1000, Many: 1_000_000, Idle: 5 * time.Second}
}

// row is a group of measurements that share their set-up.
type row struct {
	name, about string
	// slow rows run only when named, or with [Effort.Everything].
	slow bool
	// withoutFUSE rows run even on a machine that cannot mount.
	withoutFUSE bool
	run         func(*lab, context.Context) error
}

// allRows lists the rows in the order in which they run.
func allRows() []row {
	return []row{
		{name: "history", about: "checkpoint, diff, restore and fork, on trees of several sizes", run: (*lab).history, withoutFUSE: true},
		{name: "linked", about: "a checkpoint from Go, beside one synced append", run: (*lab).linked},
		{name: "start", about: "version and run, beside an empty Go program", run: (*lab).start},
		{name: "mount", about: "the first mount, the next one, and the store's size", run: (*lab).firstMount},
		{name: "memory", about: "the idle daemon, and each fork", run: (*lab).memory},
		{name: "large", about: "a checkpoint after one byte changes in a large file", run: (*lab).largeFile},
		{name: "read", about: "grep, a stat walk and git status, first and warm", run: (*lab).reading},
		{name: "write", about: "untar, rm, tiny appends and large files", run: (*lab).writing},
		{name: "hook", about: "a coding agent's hooks, in place", run: (*lab).hook, withoutFUSE: true},
		{name: "watch", about: "checkpoint, status, commit and mount of watched directories", run: (*lab).watch, withoutFUSE: true},
		{name: "container", about: "a step in a container, beside docker commit", run: (*lab).container},
		{name: "build", about: "go build, with sources and cache in the mount", run: (*lab).goBuild, slow: true},
		{name: "npm", about: "npm install", run: (*lab).npmInstall, slow: true},
		{name: "blame", about: "blame in a long history, beside git blame", run: (*lab).blame, slow: true},
		{name: "packed", about: "the packs after the first mount and gc", run: (*lab).packed, slow: true},
		{name: "replay", about: "a checkpoint for each commit of a repository, after gc", run: (*lab).replay, slow: true},
		{name: "insertions", about: "a checkpoint for each insertion in one file, after gc", run: (*lab).insertions, slow: true},
		{name: "sqlite", about: "1,000 transactions of SQLite", run: (*lab).sqlite, slow: true},
		{name: "million", about: "the daemon's memory through find and gc on very many files", run: (*lab).million, slow: true},
		{name: "huge", about: "mounting 250,000 files and 3 GB of ignored ones", run: (*lab).huge, slow: true},
	}
}

func (o Options) rows() ([]row, error) {
	var chosen []row
	var names []string
	for _, row := range allRows() {
		names = append(names, row.name)
		if slices.Contains(o.Rows, row.name) || len(o.Rows) == 0 && (o.Effort.Everything || !row.slow) {
			chosen = append(chosen, row)
		}
	}
	for _, name := range o.Rows {
		if !slices.Contains(names, name) {
			return nil, api.Errorf(api.ErrInvalid, "there is no row %s; the rows are %s", phrase.Quote(name), strings.Join(names, ", "))
		}
	}
	return chosen, nil
}

// Run measures, and removes all that it made, even when ctx is cancelled.
func Run(ctx context.Context, opts Options) (_ *Report, err error) {
	rows, err := opts.rows()
	if err != nil {
		return nil, err
	}
	l, err := newLab(opts)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errors.New("interrupted")
		}
		err = errors.Join(err, l.unwind(ctx, 0))
	}()
	if err := l.takeProject(ctx); err != nil {
		return nil, err
	}
	l.report.Machine, l.report.LargeBytes = describeMachine(l.root), opts.Effort.Large
	noFUSE := fusefs.Available()
	for _, row := range rows {
		if noFUSE != nil && !row.withoutFUSE {
			l.skip("row "+row.name, noFUSE)
			continue
		}
		notify.Notef(ctx, "measuring %s: %s", row.name, row.about)
		err := l.scoped(ctx, func() error { return row.run(l, ctx) })
		if errors.As(err, new(missing)) {
			l.skip("row "+row.name, err)
		} else if err != nil {
			return nil, fmt.Errorf("row %s: %w", row.name, err)
		}
	}
	l.report.conclude()
	return &l.report, nil
}
