// Package gitstate reads a git directory that is stored in a tree: its refs, loose,
// packed or in reftables, and what is checked out. It also merges two histories or two
// config files, by running git on a scratch copy.
package gitstate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/internal/git/reftable"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxFile bounds the files of a git directory that are read whole.
const maxFile = 1 << 30

// State is the refs and checkout of one git directory. It is empty if there is none.
type State struct {
	Head Head
	// Refs maps full names to object ids, or for symbolic refs to "ref: NAME".
	Refs map[string]string

	trees *snapshot.Store
	dir   snapshot.Entry
	// raw holds the files of the checkout that are compared by their bytes.
	raw map[string]fileID
	// stack is nil unless the refs are in reftables that can be read.
	stack *reftable.Stack
}

type fileID struct {
	size    int64
	content cas.Hash
	// ref stands in for both if the file is a ref in a reftable.
	ref string
}

// rawNames lists the files that are compared byte for byte: those of an operation in
// progress, and reftables that are damaged.
var rawNames = []string{
	"MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_START", "BISECT_LOG",
	"rebase-merge", "rebase-apply", "sequencer", "reftable",
}

// InCheckout reports whether a name in a git directory belongs to its checkout:
// HEAD, the index and an operation in progress. They make sense only together.
func InCheckout(name string) bool {
	return slices.Contains(rawNames, name) || strings.HasPrefix(name, "MERGE_") || strings.HasPrefix(name, "BISECT_") ||
		slices.Contains([]string{"HEAD", "index", "ORIG_HEAD", "REBASE_HEAD", "AUTO_MERGE", "SQUASH_MSG"}, name)
}

// Read returns the state of a git directory.
func Read(trees *snapshot.Store, dir snapshot.Entry) (*State, error) {
	s := &State{trees: trees, dir: dir, raw: map[string]fileID{}}
	var err error
	if s.stack, err = readStack(s.ReadFile); err != nil && !errors.Is(err, reftable.ErrUnreadable) {
		return nil, err
	}
	if s.Head, err = followHead(refReader(s.stack, s.ReadFile)); err != nil {
		return nil, err
	}
	if s.Refs, err = s.readRefs(); err != nil {
		return nil, err
	}
	for _, name := range rawNames {
		if s.stack != nil && name == reftable.Dir {
			continue
		}
		if s.stack != nil && s.stack.Refs[name] != "" {
			s.raw[name] = fileID{ref: s.stack.Refs[name]}
		}
		err := s.eachFile(name, func(path string, e snapshot.Entry) error {
			s.raw[path] = fileID{size: e.Size, content: e.Content}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// eachFile calls fn for the regular files at or below path, locks left out.
func (s *State) eachFile(path string, fn func(path string, e snapshot.Entry) error) error {
	top, err := s.trees.Find(s.dir, path)
	if err != nil {
		return err
	}
	return s.trees.Walk(top, path, func(path string, e snapshot.Entry) error {
		if e.Type != snapshot.TypeFile || strings.HasSuffix(path, ".lock") {
			return nil
		}
		return fn(path, e)
	})
}

// ReadFile returns a file of the git directory, or nothing if there is none. A reflog
// is given as the file logs/NAME in either format of refs.
func (s *State) ReadFile(path string) ([]byte, error) {
	if name, isLog := strings.CutPrefix(path, "logs/"); isLog && s.stack != nil {
		logs, err := s.stack.Logs()
		if logs[name] == "" {
			return nil, err
		}
		return []byte(logs[name]), nil
	}
	e, err := s.trees.Find(s.dir, path)
	if err != nil || e.Type != snapshot.TypeFile {
		return nil, err
	}
	if e.Size > maxFile {
		return nil, fmt.Errorf("git's file %q is too large to read: %d bytes", path, e.Size)
	}
	return s.trees.ReadFile(e)
}

// SameCheckout reports whether s and o have the same HEAD, at the same commit,
// with the same content staged and the same operation in progress.
func (s *State) SameCheckout(o *State) (bool, error) {
	if s.Head != o.Head || !maps.Equal(s.raw, o.raw) {
		return false, nil
	}
	a, errA := s.trees.Lookup(s.dir, "index")
	b, errB := o.trees.Lookup(o.dir, "index")
	if err := cmp.Or(errA, errB); err != nil || a.SameData(b) {
		return err == nil, err
	}
	x, errX := s.index()
	y, errY := o.index()
	err := errors.Join(errX, errY)
	if errors.Is(err, gitindex.ErrUnreadable) {
		return false, nil // their bytes differ, and nothing more can be known
	}
	return err == nil && slices.Equal(x, y), err
}

func (s *State) index() (gitindex.Index, error) {
	e, err := s.trees.Lookup(s.dir, "index")
	if err != nil || e.Type != snapshot.TypeFile {
		return nil, err
	}
	return gitindex.Recent(e, s.ReadFile)
}

// DifferingRefs names the refs that s and o do not have at the same value. A name
// may be listed twice.
func (s *State) DifferingRefs(o *State) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(s.Refs)), maps.Keys(o.Refs))
	return slices.DeleteFunc(names, func(name string) bool { return s.Refs[name] == o.Refs[name] })
}

// SameBranches reports whether s and o have the same branches at the same commits.
func (s *State) SameBranches(o *State) bool {
	return !slices.ContainsFunc(s.DifferingRefs(o), func(name string) bool { return strings.HasPrefix(name, "refs/heads/") })
}

// Stashes returns the commits of the stashes, oldest first.
func (s *State) Stashes() ([]string, error) {
	if s.Refs[StashRef] == "" {
		return nil, nil
	}
	log, err := s.ReadFile(StashLog)
	var ids []string
	for line := range strings.Lines(string(log)) {
		ids = append(ids, loggedID(line))
	}
	return ids, err
}

// Obstacle says what keeps this checkout from being joined with another, and
// what to do about it. It is empty if nothing does.
func (s *State) Obstacle() (string, error) {
	for path := range s.raw {
		if strings.HasPrefix(path, "reftable/") {
			return "has reftables that cannot be read; mend them with git", nil
		}
	}
	if len(s.raw) > 0 {
		return "has a merge, rebase, cherry-pick or bisect in progress; finish or abort it", nil
	}
	index, err := s.index()
	if errors.Is(err, gitindex.ErrUnreadable) {
		return "has an index that cannot be read; mend it with git", nil
	}
	if slices.ContainsFunc(index, func(e gitindex.Entry) bool { return e.Stage != 0 }) {
		return "has unmerged paths; resolve them and run git add", nil
	}
	return "", err
}
