package workdir

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Fill writes tree into a new or empty directory, durably: a file that a power
// cut emptied would look like a change. Clone may be nil; see
// [changeset.ExportOptions].
func Fill(ctx context.Context, spec Spec, dir string, tree snapshot.Entry, clone func(string, snapshot.Entry, *os.File) bool) error {
	const shown = 5
	skipped := 0
	err := changeset.Export(ctx, spec.Trees, tree, dir, changeset.ExportOptions{Sync: true, Clone: clone, Skipped: func(path, why string) {
		if skipped++; skipped <= shown {
			notify.Notef(ctx, "warning: %s is not as in the source: %s", phrase.Quote("./"+path), why)
		}
	}})
	if skipped > shown {
		notify.Notef(ctx, "warning: the same goes for %s", phrase.Count(skipped-shown, "more path"))
	}
	return err
}
