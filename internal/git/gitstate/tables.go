package gitstate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/reftable"
	"github.com/snapfs-go/snapfs/snapshot"
)

// tablesHead is all that the HEAD file says in the reftable format.
const tablesHead = "ref: refs/heads/.invalid"

// readStack returns the reftables of a git directory, or nil if it is in the files
// format.
func readStack(read func(name string) ([]byte, error)) (*reftable.Stack, error) {
	head, err := read("HEAD")
	if err != nil || strings.TrimSpace(string(head)) != tablesHead {
		return nil, err
	}
	return reftable.Read(read)
}

func stackIn(trees *snapshot.Store, dir snapshot.Entry) (*reftable.Stack, error) {
	return readStack((&State{trees: trees, dir: dir}).ReadFile)
}

// isRootRef reports whether name is that of a ref outside refs/, such as HEAD.
func isRootRef(name string) bool {
	return name != "" && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_-") == ""
}

// UsesTables reports whether a git directory is in the reftable format.
func UsesTables(trees *snapshot.Store, dir snapshot.Entry) (bool, error) {
	head, err := (&State{trees: trees, dir: dir}).ReadFile("HEAD")
	return strings.TrimSpace(string(head)) == tablesHead, err
}

// AsFiles returns a git directory with its refs and reflogs in the files format, so
// that one merge serves both formats. Its config is left as it is.
func AsFiles(trees *snapshot.Store, dir snapshot.Entry) (snapshot.Entry, error) {
	stack, err := stackIn(trees, dir)
	if err != nil || stack == nil {
		return dir, err
	}
	logs, err := stack.Logs()
	if err != nil {
		return dir, err
	}
	texts := map[string]string{}
	for name, log := range logs {
		if validRef(name) || isRootRef(name) {
			texts["logs/"+name] = log
		}
	}
	var packed strings.Builder
	for _, name := range slices.Sorted(maps.Keys(stack.Refs)) {
		switch value := stack.Refs[name]; {
		case validRef(name) && isID(value):
			fmt.Fprintf(&packed, "%s %s\n", value, name)
		case validRef(name), isRootRef(name):
			texts[name] = value + "\n"
		}
	}
	if packed.Len() > 0 {
		texts["packed-refs"] = packed.String()
	}
	bare, err := trees.Edit(dir, map[string]snapshot.Entry{reftable.Dir: {}, "logs": {}, "packed-refs": {}, "refs": dirLike(dir)})
	if err != nil {
		return dir, err
	}
	return putTexts(trees, bare, texts)
}

// AsTables is the reverse of [AsFiles]. It returns files with the tables of the git
// directory like, and one more for what differs. If one of others has just the
// wanted refs and reflogs, its tables are taken instead. Each git directory that
// refs have come from must be among them.
func AsTables(trees *snapshot.Store, files, like snapshot.Entry, others ...snapshot.Entry) (snapshot.Entry, error) {
	var dirs []snapshot.Entry
	var stacks []*reftable.Stack
	for _, dir := range append([]snapshot.Entry{like}, others...) {
		stack, err := stackIn(trees, dir)
		if err != nil {
			return files, err
		}
		if stack != nil {
			dirs, stacks = append(dirs, dir), append(stacks, stack)
		}
	}
	if len(stacks) == 0 {
		return files, errors.New("the git directory is not in the reftable format")
	}
	refs, logs, err := (&State{trees: trees, dir: files}).refsAndLogs(stacks)
	if err != nil {
		return files, err
	}

	edits := map[string]snapshot.Entry{}
	for name := range refs {
		if isRootRef(name) {
			edits[name] = snapshot.Entry{}
		}
	}
	if err := copyEntries(trees, edits, dirs[0], "HEAD", "refs", "logs", "packed-refs", reftable.Dir); err != nil {
		return files, err
	}
	added, same, err := tablesFor(stacks, refs, logs)
	if err == nil && same > 0 {
		for _, path := range stacks[0].Paths {
			edits[path] = snapshot.Entry{}
		}
		err = copyEntries(trees, edits, dirs[same], append(stacks[same].Paths, reftable.List)...)
	}
	if err != nil {
		return files, err
	}
	dir, err := trees.Edit(files, edits)
	if err != nil {
		return files, err
	}
	return putTexts(trees, dir, added)
}

// tablesFor returns the number of the first stack that holds just refs and logs. If
// none does, it returns the files to add to stack 0.
func tablesFor(stacks []*reftable.Stack, refs, logs map[string]string) (added map[string]string, same int, err error) {
	for i, stack := range stacks {
		own, err := stack.Logs()
		if err != nil || maps.Equal(stack.Refs, refs) && maps.Equal(own, logs) {
			return nil, i, err
		}
		maps.Copy(stacks[0].Peeled, stack.Peeled)
	}
	added, err = stacks[0].Add(refs, logs)
	return added, 0, err
}

// refsAndLogs reads all that belongs in a reftable from the files format. Only the
// stacks can tell which of the files beside HEAD are refs.
func (s *State) refsAndLogs(stacks []*reftable.Stack) (refs, logs map[string]string, err error) {
	if refs, err = s.readRefs(); err != nil {
		return nil, nil, err
	}
	for _, stack := range stacks {
		for name := range stack.Refs {
			if !isRootRef(name) {
				continue
			}
			data, err := s.ReadFile(name)
			if err != nil {
				return nil, nil, err
			}
			if value := strings.TrimSpace(string(data)); value != "" {
				refs[name] = value
			}
		}
	}
	logs = map[string]string{}
	return refs, logs, s.eachFile("logs", func(path string, _ snapshot.Entry) error {
		data, err := s.ReadFile(path)
		logs[strings.TrimPrefix(path, "logs/")] = string(data)
		return err
	})
}

func copyEntries(trees *snapshot.Store, edits map[string]snapshot.Entry, from snapshot.Entry, paths ...string) (err error) {
	for _, path := range paths {
		if edits[path], err = trees.Find(from, path); err != nil {
			return err
		}
	}
	return nil
}

// dirLike returns an empty directory that belongs to the owner of dir, and is as
// open as it is.
func dirLike(dir snapshot.Entry) snapshot.Entry {
	return snapshot.Entry{Type: snapshot.TypeDir, Perm: dir.Perm, UID: dir.UID, GID: dir.GID, Mtime: dir.Mtime}
}

// putTexts writes files below dir, and the directories that they need.
func putTexts(trees *snapshot.Store, dir snapshot.Entry, texts map[string]string) (snapshot.Entry, error) {
	file := dirLike(dir)
	file.Type, file.Perm = snapshot.TypeFile, dir.Perm&0o666
	edits := map[string]snapshot.Entry{}
	for path, text := range texts {
		var err error
		if edits[path], err = trees.WriteFile(file, strings.NewReader(text)); err != nil {
			return dir, err
		}
		for parent, _ := snapshot.Split(path); parent != ""; parent, _ = snapshot.Split(parent) {
			old, err := trees.Find(dir, parent)
			if err != nil {
				return dir, err
			}
			edits[parent] = cmp.Or(edits[parent], onlyDir(old), dirLike(dir))
		}
	}
	return trees.Edit(dir, edits)
}

func onlyDir(e snapshot.Entry) snapshot.Entry {
	if e.IsDir() {
		return e
	}
	return snapshot.Entry{}
}
