package gitevent

import (
	"cmp"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitobject"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Returning names the commits that the source has dropped, as by a reset or an
// amendment, and that a branch or HEAD of next would bring back to it. All three are
// git directories. earlier is an older state of the source, in case that has been
// pruned since.
func Returning(trees *snapshot.Store, source, next, earlier snapshot.Entry) (names []string, err error) {
	if !source.IsDir() || !next.IsDir() || source.Content == next.Content {
		return nil, nil
	}
	old, oldErr := gitstate.Read(trees, source)
	now, nowErr := gitstate.Read(trees, next)
	if err := cmp.Or(oldErr, nowErr); err != nil {
		return nil, err
	}
	objects, known := gitobject.NewReader(trees, next, source), gitobject.NewReader(trees, source, earlier)
	// Commits that a branch of the source holds are not dropped.
	held := Tips(old, branchPrefix)
	for _, tip := range Tips(now, branchPrefix) {
		commits, err := objects.Only(tip, held, Thorough.commits)
		if err != nil {
			continue // A history that is cut short, or very far ahead, cannot be judged.
		}
		for _, c := range commits {
			name := short(c.ID) + " " + phrase.Quote(c.Subject)
			if _, err := known.Commit(c.ID); err == nil && !slices.Contains(names, name) && wasOnBranch(old, objects, c.ID) {
				names = append(names, name)
			}
		}
	}
	return names, nil
}

// wasOnBranch reports whether a commit that no branch of s holds was once its own:
// either a reflog of a branch says so, or no other ref accounts for the commit.
func wasOnBranch(s *gitstate.State, objects *gitobject.Reader, id string) bool {
	// A log that cannot be read leaves the other test.
	if log, _ := s.ReadFile("logs/" + s.Head.Ref); strings.Contains(string(log), id) {
		return true
	}
	rest, err := objects.Only(id, Tips(s, remotePrefix, tagPrefix, "refs/snapfs/"), Thorough.commits)
	return err == nil && len(rest) > 0
}
