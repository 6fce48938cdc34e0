package engine

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// censusDelay is how long an import runs before its files are counted. Most
// are over sooner, and should not pay for a progress bar.
const censusDelay = time.Second

// importProgress returns what reports an import's progress, and what ends it.
// The total is that of the last import, until a count made beside this one is in.
func importProgress(ctx context.Context, dir string, lastTotal int64, skip func(string, bool) bool) (func(files, bytes int64), func()) {
	var total atomic.Int64
	total.Store(lastTotal)
	counting, cancel := context.WithCancel(ctx)
	timer := time.AfterFunc(censusDelay, func() {
		if n, err := census(counting, dir, skip); err == nil {
			total.Store(n)
		}
	})
	return func(files, bytes int64) {
			notify.Advance(ctx, notify.Progress{Action: "importing", Files: files, Bytes: bytes, TotalFiles: total.Load()})
		}, func() {
			timer.Stop()
			cancel()
		}
}

// census counts the names under dir. It enters no mount, which may be our own.
func census(ctx context.Context, dir string, skip func(path string, isDir bool) bool) (n int64, err error) {
	table, _ := mounttab.Own() // without one there is no FUSE either
	mounts := mounttab.Below(table, dir)
	err = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		rel, _ := abspath.Below(dir, path)
		if err != nil || rel == "" {
			return ctx.Err() // the import will say what it cannot read
		}
		if n++; d.IsDir() && (slices.Contains(mounts, path) || skip != nil && skip(rel, true)) {
			return fs.SkipDir
		}
		return ctx.Err()
	})
	return n, err
}
