package history

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// AddSides gives each described change the two sides of the change that it describes,
// with their contents unless those are larger than maxContent.
func AddSides(ctx context.Context, trees *snapshot.Store, changes []changeset.Change, described []api.Change, maxContent int64) error {
	room := int64(api.MaxContents)
	describe := func(e snapshot.Entry) (side api.Side, err error) {
		if !e.Visible() {
			return side, nil
		}
		side = api.Side{Type: "special", Mode: fmt.Sprintf("%03o", e.Perm)}
		wanted := e.Size > 0 && e.Size <= min(maxContent, room)
		switch e.Type {
		case snapshot.TypeDir:
			side.Type = "directory"
		case snapshot.TypeSymlink:
			side.Type, side.Size = "symlink", e.Size
			if wanted {
				side.Content = []byte(e.Target)
			}
		case snapshot.TypeFile:
			side.Type, side.Size = api.TypeFile, e.Size
			if wanted {
				side.Content, err = trees.ReadFile(e)
			}
		}
		room -= int64(len(side.Content))
		return side, err
	}
	for i, c := range changes {
		if err := ctx.Err(); err != nil {
			return err
		}
		before, err := describe(c.Old)
		if err != nil {
			return err
		}
		after, err := describe(c.New)
		if err != nil {
			return err
		}
		described[i].Sides = &api.Sides{ID: changeID(c), Old: before, New: after}
	}
	return nil
}

// changeID digests all that a diff compares. A directory's files are changes of their own.
func changeID(c changeset.Change) string {
	digest := sha256.New()
	fmt.Fprintf(digest, "%q %q", c.Path, c.OldPath)
	for _, e := range []snapshot.Entry{c.Old, c.New} {
		fmt.Fprintf(digest, " %o", e.Mode())
		for name, value := range e.Xattrs.All() {
			fmt.Fprintf(digest, " %q=%q", name, value)
		}
		if !e.IsDir() {
			fmt.Fprintf(digest, " %d %x %q %d", e.Size, e.Content[:], e.Target, e.Rdev)
		}
	}
	return fmt.Sprintf("%.16x", digest.Sum(nil))
}
