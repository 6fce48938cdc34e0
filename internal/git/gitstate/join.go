package gitstate

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Joined is a checkout that holds the commits and the staged content of two.
type Joined struct {
	// ID is the commit for HEAD. Merged says that it is a new merge commit.
	ID     string
	Merged bool
	// Conflicts are the paths at which the merge commit has their version.
	Conflicts []string
	// Unstaged is a commit that saves what ours had staged, if that conflicted with
	// theirs. Otherwise it is empty.
	Unstaged string
	// Files are the new index and objects, by path in a git directory.
	Files map[string]snapshot.Entry
}

// Join merges the checkouts ours and theirs, which both began as base.
//
// It always ends in a commit, never in a merge in progress: aborting one would
// take their commits out of a history that is believed to hold them. Where the
// two conflict, their version stands, and ours is in the first parent.
func (r *Scratch) Join(base, ours, theirs *State, message string) Joined {
	var heads, staged [3]string
	// Ours comes last, so that its index, with its stat data, is the one left.
	for i, s := range []*State{base, theirs, ours} {
		heads[i], staged[i] = r.treeOf(s.Head.ID), r.stagedTree(s)
	}
	const b, t, o = 0, 1, 2
	r.useAttributes(ours)
	oursIndex := filepath.Join(r.dir, "index.ours")
	r.fail(os.Rename(filepath.Join(r.dir, "index"), oursIndex))

	var j Joined
	from, x, y := base.Head.ID, ours.Head.ID, theirs.Head.ID
	switch {
	case x == from || x == y:
		j.ID = y
	case y == from || r.Contains(x, y):
		j.ID = x
	case r.Contains(y, x):
		j.ID = y
	default:
		var tree string
		if r.Contains(x, from) && r.Contains(y, from) {
			tree, j.Conflicts = r.mergeCommits(x, y)
		} else {
			// History was rewritten. What each side did is still known from base.
			tree, j.Conflicts = r.mergeTrees(heads[b], heads[o], heads[t])
		}
		j.ID, j.Merged = r.commit(tree, message, x, y), true
	}

	index := r.treeOf(j.ID)
	if staged[o] != heads[o] || staged[t] != heads[t] {
		var conflicts []string
		if index, conflicts = r.mergeTrees(staged[b], staged[o], staged[t]); len(conflicts) > 0 && staged[o] != heads[o] {
			j.Unstaged = r.commit(staged[o], "What was staged in the sandbox", x)
		}
	}
	r.fail(os.Rename(oursIndex, filepath.Join(r.dir, "index")))
	r.git("", "read-tree", "-m", "-i", index)
	r.mergeMarks(base, ours, theirs)
	j.Files = r.collect(ours.trees, []string{j.ID, index, j.Unstaged}, []string{x, y, heads[o], heads[t]})
	return j
}

// useAttributes has merges follow the attribute files of s, whose index must be the
// repository's. Git reads them from a work tree.
func (r *Scratch) useAttributes(s *State) {
	index, err := s.index()
	r.fail(err)
	var paths strings.Builder
	for _, e := range index {
		if _, name := snapshot.Split(e.Path); name == ".gitattributes" && e.Flags&gitindex.IntentToAdd == 0 {
			paths.WriteString(e.Path + "\x00")
		}
	}
	if paths.Len() > 0 {
		r.git(paths.String(), r.inWorkTree("checkout-index", "--force", "--ignore-skip-worktree-bits", "-z", "--stdin")...)
	}
	if e, err := s.trees.Find(s.dir, "info/attributes"); err != nil {
		r.fail(err)
	} else if e.Type == snapshot.TypeFile {
		r.fail(r.copyFile(s, e, "info/attributes"))
	}
}

// treeOf returns a commit's tree, or without a commit the empty one.
func (r *Scratch) treeOf(id string) string {
	if id == "" {
		return r.git("", "mktree")
	}
	if !isID(id) {
		r.fail(fmt.Errorf("HEAD names no commit: %q", id))
	}
	return r.git("", "rev-parse", "--verify", id+"^{tree}")
}

// stagedTree makes the index of s the repository's, and returns it as a tree.
func (r *Scratch) stagedTree(s *State) string {
	data, err := s.ReadFile("index")
	r.fail(err)
	if data == nil {
		r.git("", "read-tree", "--empty")
	} else {
		r.fail(os.WriteFile(filepath.Join(r.dir, "index"), data, 0o600))
	}
	return r.git("", "write-tree", "--missing-ok")
}

func (r *Scratch) commit(tree, message string, parents ...string) string {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return r.git(message+"\n", args...)
}

// mergeTrees is mergeCommits with a chosen base.
func (r *Scratch) mergeTrees(base, ours, theirs string) (tree string, conflicts []string) {
	parent := r.commit(base, "base")
	return r.mergeCommits(r.commit(ours, "ours", parent), r.commit(theirs, "theirs", parent))
}

// mergeCommits returns the merged tree, with their version of each conflict.
func (r *Scratch) mergeCommits(ours, theirs string) (tree string, conflicts []string) {
	// A file that is new in a moved directory stays where it is, as among the working files.
	out, conflicted := r.ask("", r.inWorkTree("-c", "merge.directoryRenames=false",
		"merge-tree", "--write-tree", "-z", "--no-messages", ours, theirs)...)
	fields := strings.Split(strings.TrimRight(out, "\x00"), "\x00")
	tree = fields[0]
	if !conflicted {
		return tree, nil
	}
	if !isID(tree) {
		r.fail(errors.New("git merge-tree gave no tree"))
	}
	var edits strings.Builder
	// wanted holds the mode and the id of their version of each conflict, if they have one.
	wanted := map[string]string{}
	for _, field := range fields[1:] {
		info, path, _ := strings.Cut(field, "\t")
		fmt.Fprintf(&edits, "0 %s\t%s\x00", strings.Repeat("0", len(tree)), path)
		// A file that met a directory was moved aside, to a name with its commit.
		path = strings.TrimSuffix(strings.TrimSuffix(path, "~"+ours), "~"+theirs)
		conflicts = append(conflicts, path)
		// If ours has renamed the file, only stage 3 has their version under this name.
		if version, isTheirs := strings.CutSuffix(info, " 3"); isTheirs {
			wanted[path] = version
		} else if wanted[path] == "" {
			wanted[path] = ""
		}
	}
	for line := range strings.SplitSeq(r.git("", "ls-tree", "-r", "-z", theirs), "\x00") {
		version, path, _ := strings.Cut(line, "\t")
		if _, ok := wanted[path]; ok {
			wanted[path] = version
		}
	}
	for path, version := range wanted {
		if version != "" {
			fmt.Fprintf(&edits, "%s\t%s\x00", version, path)
		}
	}
	r.git("", "read-tree", tree)
	r.git(edits.String(), "update-index", "-z", "--index-info")
	slices.Sort(conflicts)
	return r.git("", "write-tree", "--missing-ok"), slices.Compact(conflicts)
}

// collect stores the index, and a pack of what wanted reaches and had does not.
func (r *Scratch) collect(trees *snapshot.Store, wanted, had []string) map[string]snapshot.Entry {
	isEmpty := func(id string) bool { return id == "" }
	revs := slices.Concat(wanted, []string{"--not"}, had)
	paths := map[string]string{"index": "index"}
	for id := range strings.FieldsSeq(r.git(strings.Join(slices.DeleteFunc(revs, isEmpty), "\n")+"\n", "pack-objects", "--quiet", "--revs", "--non-empty", "new")) {
		for _, ext := range []string{".pack", ".idx"} {
			paths["objects/pack/pack-"+id+ext] = "new-" + id + ext
		}
	}
	files := map[string]snapshot.Entry{}
	for path, name := range paths {
		f, err := os.Open(filepath.Join(r.dir, name))
		if err == nil {
			files[path], err = trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile}, f)
			err = errors.Join(err, f.Close())
		}
		r.fail(err)
	}
	return files
}
