package gitstate

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitindex"
)

// mergeMarks gives the repository's index the marks of ours, with those that theirs
// has set or cleared since base.
func (r *Scratch) mergeMarks(base, ours, theirs *State) {
	var sides [3]gitindex.Index
	marked := false
	for i, s := range []*State{base, ours, theirs} {
		var err error
		sides[i], err = s.index()
		r.fail(err)
		marked = marked || sides[i].HasMarks()
	}
	if !marked || r.err != nil {
		return
	}
	data, err := os.ReadFile(path.Join(r.dir, "index"))
	r.fail(err)
	merged, err := gitindex.Parse(data, nil)
	r.fail(err)

	// options lists the paths to pass to each option of update-index.
	options := map[string][]string{}
	for _, e := range merged {
		wanted := mergedMarks(e.Path, sides)
		for mark, name := range map[gitindex.Flags]string{gitindex.SkipWorktree: "skip-worktree", gitindex.AssumeUnchanged: "assume-unchanged"} {
			if wanted&mark == 0 {
				name = "no-" + name
			}
			if wanted&mark != e.Flags&mark {
				options[name] = append(options[name], e.Path)
			}
		}
	}
	for name, paths := range options {
		r.git(strings.Join(paths, "\x00"), r.inWorkTree("update-index", "--"+name, "-z", "--stdin")...)
	}
	r.intendToAdd(merged, sides)
}

// mergedMarks merges the marks of a path in the indexes of base, ours and theirs. A
// side that lacks the path has no say.
func mergedMarks(path string, sides [3]gitindex.Index) gitindex.Flags {
	base, _ := sides[0].Marks(path)
	var changed gitindex.Flags
	for _, side := range sides[1:] {
		if marks, ok := side.Marks(path); ok {
			changed |= marks ^ base
		}
	}
	return base ^ changed
}

// intendToAdd brings back the entries of "git add -N", which no tree holds. It
// leaves out those that one side has dropped, or has staged content for.
func (r *Scratch) intendToAdd(merged gitindex.Index, sides [3]gitindex.Index) {
	intends := func(side gitindex.Index, path string) bool {
		marks, _ := side.Marks(path)
		return marks&gitindex.IntentToAdd != 0
	}
	work, err := os.OpenRoot(r.workTree())
	if err != nil {
		r.fail(err)
		return
	}
	defer work.Close()
	var paths strings.Builder
	for i, side := range sides[1:] {
		for _, e := range side {
			other := sides[2-i]
			if e.Flags&gitindex.IntentToAdd == 0 || intends(sides[0], e.Path) && !intends(other, e.Path) || !merged.HasRoomFor(e.Path) {
				continue
			}
			// Git wants to see a file, but records only its mode.
			r.fail(errors.Join(work.MkdirAll(path.Dir(e.Path), 0o700), work.WriteFile(e.Path, nil, fs.FileMode(e.Mode&0o700|0o600))))
			paths.WriteString(e.Path + "\x00")
		}
	}
	if paths.Len() > 0 {
		r.git(paths.String(), r.inWorkTree("--literal-pathspecs", "add", "-N", "--force", "--pathspec-file-nul", "--pathspec-from-file=-")...)
	}
}
