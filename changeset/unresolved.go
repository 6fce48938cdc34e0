package changeset

import (
	"context"

	"github.com/snapfs-go/snapfs/changeset/internal/textdiff"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Unresolved returns those of an update's conflicted paths that still hold what
// it left there, or markers. Only other content, another type or a deletion
// resolves one. Modes, attributes, times and the files in a directory do not,
// since many commands change those in passing.
func Unresolved(ctx context.Context, trees *snapshot.Store, atUpdate, present snapshot.Entry, conflicted []string) ([]string, error) {
	var open []string
	for _, path := range conflicted {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		resolved, err := isResolved(trees, atUpdate, present, path)
		if err != nil {
			return nil, err
		}
		if !resolved {
			open = append(open, path)
		}
	}
	return open, nil
}

func isResolved(trees *snapshot.Store, atUpdate, present snapshot.Entry, path string) (bool, error) {
	now, then, err := findBoth(trees, present, atUpdate, path)
	if err != nil || then.SameData(now) {
		return false, err
	}
	// A chmod can also make a file unreadable, which says nothing of its content.
	if hidden, err := (Merger{Trees: trees}).belowOpaque(path, present); err != nil || hidden {
		return false, err
	}
	marked, err := HoldsMarkers(trees, now)
	return !marked, err
}

// HoldsMarkers reports whether e is a file with conflict markers from an update.
func HoldsMarkers(trees *snapshot.Store, e snapshot.Entry) (bool, error) {
	// A file with markers holds both sides, and may have been added to.
	if e.Type != snapshot.TypeFile || e.Size > 4*maxMergeSize {
		return false, nil
	}
	data, err := trees.ReadFile(e)
	return err == nil && textdiff.HasMarkers(data, sandboxLabel, sourceLabel), err
}
