package gitbranch

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// withoutFiltered settles the paths that have a filter, and returns the others.
//
// Only the filter's program knows what git would store for such a file, and a file
// that git-crypt guards must never be stored as it is. So it has to be unchanged,
// deleted, or as git in the sandbox has committed it.
func (r *remaining) withoutFiltered(files checkout, paths []string) []string {
	filtered := files.filtered(paths)
	if len(filtered) == 0 {
		return paths
	}
	stamps := r.stamps(files)
	var refused []string
	paths = slices.DeleteFunc(paths, func(path string) bool {
		if !filtered[path] {
			return false
		}
		old, now := r.find(r.base.tree, path), r.find(r.sandbox.tree, path)
		head := r.sandbox.head[path]
		switch {
		case !isBlob(now) && (isBlob(old) || head != r.base.head[path]):
			r.set(path, blob{})
		case old.Same(now):
		case r.sandbox.staged[path].ID != head.id || !slices.Contains(stampsOf(now), stamps[path]):
			refused = append(refused, path)
		}
		return true
	})
	if len(refused) > 0 {
		r.fail(api.Errorf(api.ErrUnsupported, "a git filter, such as that of LFS or git-crypt, applies to %s:%s\n"+
			`Nothing was changed. Run "git add" and "git commit" in the sandbox first.`, phrase.Count(len(refused), "changed file"), phrase.Paths(refused)))
	}
	return paths
}

// stamp is the time and size at which git's index last saw a file.
type stamp struct{ sec, nsec, size uint32 }

// stampsOf returns the stamps that fit e. Git can be built to keep whole seconds.
func stampsOf(e snapshot.Entry) []stamp {
	return []stamp{{uint32(e.Mtime.Sec), e.Mtime.Nsec, uint32(e.Size)}, {uint32(e.Mtime.Sec), 0, uint32(e.Size)}}
}

// stamps reads them from the sandbox's index.
func (r *remaining) stamps(files checkout) map[string]stamp {
	entries, err := r.trees.List(r.sandbox.gitDir)
	r.fail(err)
	for _, e := range entries {
		if e.Name == "index" || strings.HasPrefix(e.Name, "sharedindex.") {
			r.copy(r.sandbox.gitDir, e.Name, r.dir)
		}
	}
	// Each path is followed by NUL and five lines: ctime, mtime, dev, uid and size.
	out := files.with("GIT_INDEX_FILE="+filepath.Join(r.dir, "index")).raw(0, "", "ls-files", "-z", "--debug").out
	stamps := map[string]stamp{}
	for out != "" {
		path, rest, _ := strings.Cut(out, "\x00")
		lines := strings.SplitN(rest, "\n", 6)
		if len(lines) < 6 {
			break
		}
		var s stamp
		if _, err := fmt.Sscanf(lines[1]+lines[4], " mtime: %d:%d size: %d", &s.sec, &s.nsec, &s.size); err == nil {
			stamps[path] = s
		}
		out = lines[5]
	}
	return stamps
}
