package gitbranch

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/snapshot"
)

// scratch is a throw-away repository in which the branch is built. It borrows the
// real repository's objects, and has copies of only those that are the sandbox's
// own. It knows no hook and no filter, so git starts no other program there.
type scratch struct {
	runner
	trees *snapshot.Store
}

// newScratch makes one in the empty directory dir. gitDir is the sandbox's.
func newScratch(dir string, source *repository, trees *snapshot.Store, gitDir snapshot.Entry) scratch {
	s := scratch{trees: trees, runner: source.with("GIT_DIR="+dir,
		"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_COUNT=0", "GIT_CONFIG_PARAMETERS=")}
	s.dir, s.settings = dir, append(source.settingsForFiles(), "core.fsync=none", "core.safecrlf=false", "core.ignorecase=false")
	s.run("", "init", "--quiet", "--bare", "--template=", "--object-format="+source.format)
	if s.failed() {
		return s
	}
	s.fail(os.WriteFile(filepath.Join(dir, "objects/info/alternates"), []byte(source.common+"/objects\n"), 0o600))
	for _, name := range []string{"shallow", "info/exclude", "info/attributes"} {
		s.copy(gitDir, name, dir)
	}
	s.eachLacking(gitDir, "objects", source.common, func(path string, e snapshot.Entry) {
		if !gitstate.IsCache(path) && !strings.HasPrefix(path, "objects/info/") {
			s.write(e, filepath.Join(dir, path))
		}
	})
	return s
}

// eachLacking calls fn for the files below path in gitDir that the real directory lacks.
func (s scratch) eachLacking(gitDir snapshot.Entry, path, real string, fn func(path string, e snapshot.Entry)) {
	s.fail(s.trees.Walk(s.find(gitDir, path), path, func(path string, e snapshot.Entry) error {
		if e.Type != snapshot.TypeFile {
			return nil
		}
		if _, err := os.Lstat(filepath.Join(real, path)); errors.Is(err, fs.ErrNotExist) {
			fn(path, e)
		}
		return cmp.Or(*s.err, s.ctx.Err())
	}))
}

func (s scratch) find(tree snapshot.Entry, path string) snapshot.Entry {
	e, err := s.trees.Find(tree, path)
	s.fail(err)
	return e
}

// copy writes the regular file at path in tree, if there is one, to that path in dir.
func (s scratch) copy(tree snapshot.Entry, path, dir string) {
	if e := s.find(tree, path); e.Type == snapshot.TypeFile {
		s.write(e, filepath.Join(dir, path))
	}
}

// write writes a file or a symlink, unless it has been written before.
func (s scratch) write(e snapshot.Entry, path string) {
	if s.fail(cmp.Or(s.ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o700))); s.failed() {
		return
	}
	if e.Type == snapshot.TypeSymlink {
		s.fail(os.Symlink(e.Target, path))
		return
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|fs.FileMode(e.Perm&0o100))
	if err == nil {
		err = errors.Join(s.trees.WriteSparse(f, e), f.Truncate(e.Size), f.Close())
	}
	if !errors.Is(err, fs.ErrExist) {
		s.fail(err)
	}
}

// sendLargeFiles gives the real repository the contents that Git LFS keeps beside
// the sandbox's objects. The branch's commits hold only pointers to them.
func (s scratch) sendLargeFiles(gitDir snapshot.Entry, common string) {
	s.eachLacking(gitDir, "lfs/objects", common, func(path string, e snapshot.Entry) {
		path = filepath.Join(common, path)
		s.fail(os.MkdirAll(filepath.Dir(path), 0o777))
		temp, err := os.CreateTemp(filepath.Dir(path), ".snapfs-")
		if err != nil {
			s.fail(err)
			return
		}
		if err := errors.Join(s.trees.WriteSparse(temp, e), temp.Truncate(e.Size), temp.Chmod(fs.FileMode(e.Perm&0o777))); err != nil {
			s.fail(errors.Join(err, temp.Close(), os.Remove(temp.Name())))
			return
		}
		s.fail(vfs.Publish(temp, nil, path))
	})
}

// blob is a file as git has it. The zero value stands for "absent".
type blob struct{ mode, id string }

const submoduleMode = "160000"

func (b blob) isRegular() bool { return strings.HasPrefix(b.mode, "100") }

// filesOf lists the files of a commit, or of none if that is "".
func (s scratch) filesOf(commit string) map[string]blob {
	files := map[string]blob{}
	if commit == "" {
		return files
	}
	for _, line := range fields(s.run("", "ls-tree", "-r", "-z", commit)) {
		about, path, _ := strings.Cut(line, "\t")
		words := strings.Fields(about)
		files[path] = blob{words[0], words[2]}
	}
	return files
}

// checkout is a work tree and an index in the scratch repository, for some of a tree's files.
type checkout struct {
	scratch
	tree snapshot.Entry
}

// checkout makes one whose index holds a commit, and whose work tree holds only
// those of tree's ignore rules and attributes that bear on paths.
func (s scratch) checkout(name string, tree snapshot.Entry, commit string, paths []string) checkout {
	c := checkout{s, tree}
	c.dir = filepath.Join(s.dir, name)
	c.runner = c.with("GIT_WORK_TREE="+c.dir, "GIT_INDEX_FILE="+c.dir+".index")
	c.fail(os.Mkdir(c.dir, 0o700))
	c.run("", "read-tree", cmp.Or(commit, "--empty"))
	seen := map[string]bool{}
	for _, dir := range paths {
		for dir != "" {
			if dir, _ = snapshot.Split(dir); seen[dir] {
				break
			}
			seen[dir] = true
			c.copy(tree, snapshot.Join(dir, ".gitignore"), c.dir)
			c.copy(tree, snapshot.Join(dir, ".gitattributes"), c.dir)
		}
	}
	return c
}

// ignored returns those of paths that a rule matches, the user's global ones included.
func (c checkout) ignored(paths []string) map[string]bool {
	var input strings.Builder
	for _, path := range paths {
		input.WriteString("./" + path + "\x00") // A leading colon would mean something else.
	}
	matched := map[string]bool{}
	for _, path := range fields(c.raw(1, input.String(), "check-ignore", "--no-index", "-z", "--stdin").out) {
		matched[strings.TrimPrefix(path, "./")] = true
	}
	return matched
}

// filtered returns those of paths that have a filter attribute.
func (c checkout) filtered(paths []string) map[string]bool {
	found := map[string]bool{}
	out := fields(c.run(terminated(paths), "check-attr", "-z", "--stdin", "filter"))
	for i := 0; i+2 < len(out); i += 3 {
		if value := out[i+2]; value != "unspecified" && value != "unset" {
			found[out[i]] = true
		}
	}
	return found
}

// store returns the blobs that "git add" would make of the files at paths.
func (c checkout) store(paths []string) map[string]blob {
	var present []string
	blobs := map[string]blob{}
	for _, path := range paths {
		if e := c.find(c.tree, path); isBlob(e) {
			c.write(e, filepath.Join(c.dir, path))
			present, blobs[path] = append(present, path), blob{}
		}
	}
	if len(present) == 0 {
		return blobs
	}
	c.run(terminated(present), "update-index", "--add", "--replace", "-z", "--stdin")
	for _, line := range fields(c.run("", "ls-files", "--stage", "-z")) {
		about, path, _ := strings.Cut(line, "\t")
		if _, asked := blobs[path]; asked {
			words := strings.Fields(about)
			blobs[path] = blob{words[0], words[1]}
		}
	}
	return blobs
}

func isBlob(e snapshot.Entry) bool {
	return e.Type == snapshot.TypeFile || e.Type == snapshot.TypeSymlink
}

// merge returns ours with the change from base to theirs, or reports a conflict.
func (s scratch) merge(base, ours, theirs blob) (_ blob, ok bool) {
	if merged, ok := choose(base, ours, theirs); ok {
		return merged, true
	}
	if !base.isRegular() || !ours.isRegular() || !theirs.isRegular() {
		return blob{}, false
	}
	mode, _ := choose(base.mode, ours.mode, theirs.mode) // Of two modes, two sides always agree.
	if id, ok := choose(base.id, ours.id, theirs.id); ok {
		return blob{mode, id}, true
	}
	for name, b := range map[string]blob{"base": base, "ours": ours, "theirs": theirs} {
		s.fail(os.WriteFile(filepath.Join(s.dir, "merge."+name), []byte(s.raw(0, "", "cat-file", "blob", b.id).out), 0o600))
	}
	merged := s.try(nil, "merge-file", "--stdout", "merge.ours", "merge.base", "merge.theirs")
	if merged.status != 0 {
		return blob{}, false
	}
	return blob{mode, s.run(merged.out, "hash-object", "-w", "--stdin")}, true
}

// choose returns the side that differs from base, unless both do and they disagree.
func choose[T comparable](base, ours, theirs T) (_ T, ok bool) {
	if ours == base {
		return theirs, true
	}
	return ours, theirs == base || theirs == ours
}
