package record

import (
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Branch is one time that a sandbox's work was put on a git branch of its source.
// It is recorded before the branch moves, so it proves nothing until the source is
// seen to have Commit.
type Branch struct {
	Name   api.Text `json:"name"`
	Commit string   `json:"commit"`
	// Checkpoint is the number of the one that holds the work, and CheckpointID its hash.
	Checkpoint   int    `json:"checkpoint"`
	CheckpointID string `json:"checkpoint_id"`
	// Left are the paths at or below which the branch lacks some of that work.
	Left []api.Text `json:"left,omitempty"`
}

// WithBranch returns the list with b added. Of the older entries for b's branch it
// keeps only the one for previous, the tip that stays if b is never written.
func WithBranch(list []Branch, b Branch, previous string) []Branch {
	list = slices.DeleteFunc(slices.Clone(list), func(old Branch) bool {
		return old.Name == b.Name && (old.Commit != previous || old.Commit == b.Commit)
	})
	return append(list, b)
}

// FewPaths returns a short list that covers paths, since a record is written at
// every checkpoint. It may cover more.
func FewPaths(paths []string) []string {
	const few = 32
	paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	if len(paths) > few {
		for i, path := range paths {
			paths[i], _, _ = strings.Cut(path, "/")
		}
		paths = slices.Compact(slices.Sorted(slices.Values(paths)))
	}
	if len(paths) > few {
		return []string{""}
	}
	return paths
}
