package gitbranch

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// side is the base or the sandbox.
type side struct {
	tree, gitDir snapshot.Entry
	state        *gitstate.State
	// head holds the files of its HEAD.
	head   map[string]blob
	index  gitindex.Index
	staged map[string]gitindex.Entry
	// working holds its working files at the paths under consideration.
	working map[string]blob
}

// remaining works out what the sandbox's files add to its HEAD.
//
// Where the base's file equals that of the base's HEAD, the branch gets the
// sandbox's file. Elsewhere the user had an edit of their own, which is in the
// sandbox's file too and has to be merged out of it.
type remaining struct {
	scratch
	base, sandbox *side
	// written holds the files of the tip that snapfs last wrote, if that is built on.
	written map[string]blob
	// common holds those of the last commit that this tip and the sandbox's HEAD share.
	common map[string]blob

	// edits are the changes to the sandbox's HEAD. An absent blob removes its path.
	edits map[string]blob
	// left are the paths with work that the branch does not hold.
	left []string
	// nested are the repositories within the sandbox's that have changes.
	nested map[string]bool
	// takenIn are the paths at which the sandbox's commits hold the user's edits.
	takenIn   []string
	conflicts []api.Conflict
}

// tree returns the id of the branch's tree.
func (r *remaining) tree() string {
	paths := r.candidates()
	files := r.checkout("sandbox", r.sandbox.tree, r.sandbox.state.Head.ID, paths)
	paths = r.withoutIgnored(files, paths)
	paths = r.withoutFiltered(files, paths)
	r.sandbox.working = files.store(paths)
	r.base.working = r.checkout("base", r.base.tree, r.base.state.Head.ID, paths).store(paths)
	for _, path := range paths {
		r.decide(path)
	}
	r.checkStaged()

	var input strings.Builder
	for _, path := range slices.Sorted(maps.Keys(r.edits)) {
		b := r.edits[path]
		if b == (blob{}) {
			b = blob{"0", r.sandbox.head[path].id}
		}
		fmt.Fprintf(&input, "%s %s\t%s\x00", b.mode, b.id, path)
	}
	files.run("", "read-tree", cmp.Or(r.sandbox.state.Head.ID, "--empty"))
	files.run(input.String(), "update-index", "-z", "--index-info")
	return files.run("", "write-tree", "--missing-ok")
}

// candidates lists the paths at which the branch may have to differ from the sandbox's HEAD.
func (r *remaining) candidates() []string {
	changes, err := changeset.Diff(r.ctx, r.trees, r.base.tree, r.sandbox.tree, changeset.DiffOptions{NoRenames: true})
	r.fail(err)
	found := map[string]bool{}
	for _, c := range changes {
		if snapshot.Within(c.Path, ".git") || c.Ignored && (!c.Old.Exists() || !c.New.Exists()) {
			continue
		}
		if repo := r.nestedAt(c.Path); repo != "" {
			r.nested[repo] = true
			r.left = append(r.left, repo)
			continue
		}
		if c.Ignored || beyondGit(c) {
			r.left = append(r.left, c.Path)
		}
		if !c.Ignored && (isBlob(c.New) || isBlob(c.Old) && !r.isHidden(c.Path)) {
			found[c.Path] = true
		}
	}
	// A file may be as in the base again, though a commit has changed it.
	consider := func(path string) {
		if !found[path] && r.nestedAt(path) == "" && !r.isHidden(path) {
			found[path] = true
		}
	}
	for _, other := range []map[string]blob{r.base.head, r.written} {
		if other == nil {
			continue
		}
		for _, files := range []map[string]blob{other, r.sandbox.head} {
			for path := range files {
				if other[path] != r.sandbox.head[path] {
					consider(path)
				}
			}
		}
	}
	for _, index := range []gitindex.Index{r.base.index, r.sandbox.index} {
		for _, e := range index {
			if r.base.staged[e.Path].ID != r.sandbox.staged[e.Path].ID && !strings.HasSuffix(e.Path, "/") {
				consider(e.Path)
			}
		}
	}
	return slices.Sorted(maps.Keys(found))
}

// beyondGit reports whether a change has a part that no git tree can hold.
func beyondGit(c changeset.Change) bool {
	if !c.New.Exists() {
		return false
	}
	if !isBlob(c.New) {
		return !c.New.IsDir() || c.Status != changeset.TypeChanged
	}
	return c.Old.Xattrs != c.New.Xattrs || c.Old.Type == c.New.Type && (c.Old.Perm^c.New.Perm)&^0o111 != 0
}

// nestedAt returns the topmost submodule or other repository at or above path, or "".
func (r *remaining) nestedAt(path string) (dir string) {
	for name := range strings.SplitSeq(path, "/") {
		dir = snapshot.Join(dir, name)
		for _, s := range []*side{r.sandbox, r.base} {
			if s.head[dir].mode == submoduleMode || r.find(s.tree, dir+"/.git").Exists() {
				return dir
			}
		}
	}
	return ""
}

// isHidden reports whether the sandbox cannot show what is at path, because that
// was excluded or lies outside a sparse checkout.
func (r *remaining) isHidden(path string) bool {
	if r.sandbox.staged[path].Flags&gitindex.SkipWorktree != 0 {
		return true
	}
	for ; path != ""; path, _ = snapshot.Split(path) {
		if _, sparse := r.sandbox.staged[path+"/"]; sparse || r.find(r.sandbox.tree, path).Type == snapshot.TypeOpaque {
			return true
		}
	}
	return false
}

// withoutIgnored settles the paths that "git add" would pass over, and returns the others.
func (r *remaining) withoutIgnored(files checkout, paths []string) []string {
	matched := files.ignored(paths)
	return slices.DeleteFunc(paths, func(path string) bool {
		staged, tracked := r.sandbox.staged[path]
		ignored := matched[path] && !tracked
		if !ignored && staged.Flags&(gitindex.SkipWorktree|gitindex.AssumeUnchanged) == 0 {
			return false
		}
		if _, wasTracked := r.base.staged[path]; ignored && (wasTracked || r.sandbox.head[path] != r.base.head[path]) {
			r.set(path, blob{}) // The sandbox has run "git rm".
		}
		old, now := r.find(r.base.tree, path), r.find(r.sandbox.tree, path)
		if now.Exists() && !old.Same(now) && (old.Exists() || tracked) {
			r.left = append(r.left, path)
		}
		return true
	})
}

func (r *remaining) set(path string, b blob) {
	if b != r.sandbox.head[path] {
		r.edits[path] = b
	}
}

// decide settles one path.
func (r *remaining) decide(path string) {
	start, head := r.base.head[path], r.sandbox.head[path]
	base := r.base.working[path]
	now, present := r.sandbox.working[path]
	if present && now == (blob{}) {
		r.left = append(r.left, path) // Git refuses the name.
		return
	}
	// The user may have staged an edit, and then have taken it out of the file.
	tookStaged := head != start && head.id != "" && head.id != start.id && head.id == r.base.staged[path].ID
	if base == start || r.written != nil && base == r.written[path] && head == start {
		if tookStaged {
			r.takenIn = append(r.takenIn, path)
		}
		r.set(path, now)
		return
	}
	if head != start {
		if without, ok := r.merge(base, head, start); !ok || without != head || tookStaged {
			r.takenIn = append(r.takenIn, path)
		}
		// What remains is measured from the sandbox's commits together with the user's edit.
		if both, ok := r.merge(start, head, base); ok {
			base = both
		}
	} else if r.landedTwice(path) {
		head = r.written[path]
	}
	merged, ok := r.merge(base, head, now)
	if !ok {
		reason := "you had an uncommitted edit there"
		if start == (blob{}) {
			reason = "you had not committed this file"
		}
		r.conflicts = append(r.conflicts, api.Conflict{Path: api.Text(path), Reason: reason})
		return
	}
	r.set(path, merged)
}

// landedTwice reports whether the branch's earlier work on path has reached the user's
// file too, as by a plain commit. It then looks like an edit of theirs, but must stay
// on the branch.
func (r *remaining) landedTwice(path string) bool {
	start, written, base := r.base.head[path], r.written[path], r.base.working[path]
	if r.written == nil || written == start || start != r.common[path] {
		return false
	}
	both, ok := r.merge(start, written, base)
	return !ok || both == base
}

// checkStaged looks for content that the sandbox has only in its index.
func (r *remaining) checkStaged() {
	for _, e := range r.sandbox.index {
		known := []string{r.base.staged[e.Path].ID, r.sandbox.head[e.Path].id, r.sandbox.working[e.Path].id}
		if !slices.Contains(known, e.ID) && e.Flags&gitindex.IntentToAdd == 0 && !strings.HasSuffix(e.Path, "/") {
			r.left = append(r.left, ".git")
			return
		}
	}
}

// notes tells the user what the branch lacks, or has, against their expectation.
func (r *remaining) notes() (notes []string) {
	if len(r.takenIn) > 0 {
		notes = append(notes, "warning: the sandbox's own git commits took in edits that you had not committed, so those are on the branch:"+
			phrase.Paths(r.takenIn))
	}
	if len(r.nested) > 0 {
		notes = append(notes, "warning: the changes in these repositories of their own are not on the branch, and stay uncommitted:"+
			phrase.Paths(slices.Sorted(maps.Keys(r.nested))))
	}
	return notes
}
