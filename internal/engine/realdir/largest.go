package realdir

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
	"github.com/snapfs-go/snapfs/snapshot"
)

// longImport is the time after which a user would like to know how to shorten a first import.
const longImport = 2 * time.Second

// weight is what a part of a tree costs to import.
type weight struct {
	path         string
	files, bytes int64
}

// cost counts a file as much as the bytes that take as long to read as it does to open.
func (w weight) cost() int64 { return w.bytes + w.files*(16<<10) }

// noteLargestIgnored names the ignored directories that make up much of tree, an
// import of dir. It is only advice, so it says nothing if the tree cannot be read.
func noteLargestIgnored(ctx context.Context, trees *snapshot.Store, dir string, tree snapshot.Entry) {
	const most, leastShare = 3, 20
	total, ignored, err := weighIgnored(trees, dir, tree)
	if err != nil {
		return
	}
	ignored = slices.DeleteFunc(ignored, func(w weight) bool { return w.cost() <= total.cost()/leastShare })
	if len(ignored) == 0 {
		return
	}
	slices.SortStableFunc(ignored, func(a, b weight) int { return cmp.Compare(b.cost(), a.cost()) })
	var lines []string
	for _, w := range ignored[:min(most, len(ignored))] {
		lines = append(lines, fmt.Sprintf("%s: %s, %s", phrase.Quote(w.path), phrase.Count(int(w.files), "file"), units.Bytes(w.bytes)))
	}
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`)
	notify.Notef(ctx, "much of this first import went to directories that git ignores:%s\n"+
		"A sandbox that can do without one is made sooner with, for example, --exclude %s",
		phrase.List(lines), phrase.Quote("/"+literal.Replace(ignored[0].path)+"/"))
}

// weighIgnored weighs all of tree, and each topmost directory in it that git ignores.
func weighIgnored(trees *snapshot.Store, dir string, tree snapshot.Entry) (total weight, ignored []weight, err error) {
	isIgnored := changeset.IgnoredDirs(dir)
	err = trees.Walk(tree, "", func(path string, e snapshot.Entry) error {
		if !e.IsDir() || !isIgnored(path) {
			total.add(e)
			return nil
		}
		part := weight{path: path}
		err := trees.Walk(e, path, func(_ string, e snapshot.Entry) error {
			part.add(e)
			total.add(e)
			return nil
		})
		ignored = append(ignored, part)
		return cmp.Or(err, fs.SkipDir)
	})
	return total, ignored, err
}

func (w *weight) add(e snapshot.Entry) {
	if e.Visible() && !e.IsDir() {
		w.files++
		w.bytes += min(e.Size, e.Blocks*snapshot.BlockSize)
	}
}
