package strategytest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/strategy"
)

type suite struct {
	config
	t        *testing.T
	strategy strategy.Strategy
}

// sandbox does everything twice: to a real sandbox and to a plain directory, the
// model. Each of its operations ends by checking the one against the other.
type sandbox struct {
	suite
	ref    strategy.SandboxRef
	source string

	model       string
	base        tree
	inSource    tree // what the source should hold, given isolation
	checkpoints map[string]tree
	directories map[string]bool // every path that ever was one
}

func (s suite) create(source string) *sandbox {
	t := s.t
	t.Helper()
	b := &sandbox{
		suite: s, source: source, model: t.TempDir(), base: scan(t, source),
		checkpoints: map[string]tree{}, directories: map[string]bool{},
	}
	b.inSource = maps.Clone(b.base)
	edit(t, b.model, b.base)

	// Strategies may name things after the id, so no two sandboxes share one.
	id := names.After(filepath.Dir(b.model)) + "-" + filepath.Base(b.model)
	ref, err := s.strategy.Create(t.Context(), id, source)
	b.ok("Create", err)
	t.Cleanup(func() {
		if err := s.strategy.Cleanup(context.Background(), ref); err != nil {
			t.Errorf("Cleanup: %v", err)
		}
	})
	if ref.ID == "" || ref.ResourceID != id || ref.Source != source || !filepath.IsAbs(ref.Path) {
		t.Fatalf("Create(%q, %q) = %+v; want an ID, those two, and an absolute Path", id, source, ref)
	}
	// A ref is stored, and all later calls get what was read back.
	stored, err := json.Marshal(ref)
	b.ok("storing the ref", err)
	b.ok("loading the ref", json.Unmarshal(stored, &b.ref))
	b.check("Create")
	return b
}

// another makes a sandbox of a new source, for a subtest.
func (b *sandbox) another(t *testing.T) *sandbox {
	s := b.suite
	s.t = t
	return s.create(newSource(t))
}

func (b *sandbox) ctx() context.Context { return b.t.Context() }

func (b *sandbox) ok(what string, err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", what, err)
	}
}

// refused wants an error of one of the kinds, or any if none is given.
func (b *sandbox) refused(what string, err error, kinds ...error) {
	b.t.Helper()
	if err == nil {
		b.t.Errorf("%s succeeded; want an error", what)
	} else if len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }) {
		b.t.Errorf("%s: %v\nwant an error of kind %v", what, err, kinds)
	}
}

// check compares the sandbox, the source and the diff with the model.
func (b *sandbox) check(after string) {
	b.t.Helper()
	now := scan(b.t, b.model)
	for path := range now {
		for up := range parents(path) {
			b.directories[up] = true
		}
	}
	if b.inPlace {
		b.inSource = now
	}
	wantTree(b.t, "after "+after+", the sandbox", b.ref.Path, now)
	view, err := b.strategy.Diff(b.ctx(), b.ref)
	b.ok("Diff after "+after, err)
	b.wantChanges("after "+after+", Diff", view, now)
	wantTree(b.t, "after "+after+", the source", b.source, b.inSource)
}

// wantChanges wants view to lead from the base to now.
func (b *sandbox) wantChanges(what string, view strategy.DiffView, now tree) {
	b.t.Helper()
	if !slices.IsSortedFunc(view.Changes, func(x, y strategy.Change) int { return strings.Compare(x.Path, y.Path) }) {
		b.t.Errorf("%s is not sorted by path: %+v", what, view.Changes)
	}
	got := map[string]strategy.Status{}
	note := func(path string, status strategy.Status) {
		was, is := b.base[path] != nil, now[path] != nil
		switch {
		case inGit(path):
			return
		case !b.directories[path]:
		// What follows is about a directory, of which only the files count.
		case status == strategy.TypeChanged && was && !is:
			status = strategy.Deleted
		case status == strategy.TypeChanged && is && !was:
			status = strategy.Added
		case !was && !is, status == strategy.Added && !is, status == strategy.Deleted && !was:
			return
		}
		if got[path] != "" {
			b.t.Errorf("%s lists %q twice", what, path)
		}
		got[path] = status
	}
	for _, c := range view.Changes {
		if c.Location != "" && c.Location != strategy.InWorkspace {
			b.t.Errorf("%s puts %q in the location %q", what, c.Path, c.Location)
		}
		if c.Status == strategy.Renamed {
			note(c.OldPath, strategy.Deleted)
			c.Status = strategy.Added
		}
		note(c.Path, c.Status)
	}
	if want := compare(b.base, now); !maps.Equal(got, want) {
		b.t.Fatalf("%s lists\n     %q\nwant %q", what, got, want)
	}
}

// direct runs a tool in the sandbox's directory.
func (b *sandbox) direct(what string, tool func(dir string)) {
	b.t.Helper()
	tool(b.model)
	tool(b.ref.Path)
	b.check(what)
}

func (b *sandbox) edit(edits tree) {
	b.t.Helper()
	b.direct("changes made in its directory", func(dir string) { edit(b.t, dir, edits) })
}

func (b *sandbox) rename(from, to string) {
	b.t.Helper()
	b.direct("a rename", func(dir string) {
		makeRoom(b.t, dir, to, true)
		if info, err := os.Lstat(filepath.Join(dir, from)); err == nil && info.IsDir() {
			makeRoom(b.t, dir, to, false)
		}
		must(b.t, os.Rename(filepath.Join(dir, from), filepath.Join(dir, to)))
	})
}

// editSource acts as somebody else who works on the source.
func (b *sandbox) editSource(edits tree) {
	b.t.Helper()
	edit(b.t, b.source, edits)
	b.inSource = scan(b.t, b.source)
	b.check("changes made in the source")
}

func (b *sandbox) write(path, content string) strategy.Change {
	b.t.Helper()
	f := text(content)
	if was := scan(b.t, b.model)[path]; was != nil {
		f.executable = was.executable
	}
	edit(b.t, b.model, tree{path: f})
	change, err := b.strategy.Write(b.ctx(), b.ref, path, []byte(content))
	b.ok("Write "+path, err)
	if change.Path != path {
		b.t.Errorf("Write(%q) says that it changed %q", path, change.Path)
	}
	b.wantContent(path, content)
	b.check("Write")
	return change
}

func (b *sandbox) wantContent(path, want string) {
	b.t.Helper()
	got, err := b.strategy.Read(b.ctx(), b.ref, path)
	b.ok("Read "+path, err)
	if string(got) != want {
		b.t.Fatalf("Read(%q) gives %v; want %v", path, text(string(got)), text(want))
	}
}

func (b *sandbox) checkpoint() string {
	b.t.Helper()
	id, err := b.strategy.Checkpoint(b.ctx(), b.ref)
	b.ok("Checkpoint", err)
	now := scan(b.t, b.model)
	if was, used := b.checkpoints[id]; id == "" || used && len(compare(was, now)) > 0 {
		b.t.Fatalf("Checkpoint gave the id %q, which is empty or stands for another state", id)
	}
	b.checkpoints[id] = now
	b.check("Checkpoint")
	return id
}

func (b *sandbox) setModel(state tree) {
	must(b.t, os.RemoveAll(b.model))
	must(b.t, os.Mkdir(b.model, 0o755))
	edit(b.t, b.model, state)
}

func (b *sandbox) restore(id string) {
	b.t.Helper()
	b.ok("RestoreCheckpoint", b.strategy.RestoreCheckpoint(b.ctx(), b.ref, id))
	b.setModel(b.checkpoints[id])
	b.check("RestoreCheckpoint")
}

func (b *sandbox) rollback() {
	b.t.Helper()
	b.ok("Rollback", b.strategy.Rollback(b.ctx(), b.ref))
	b.setModel(b.base)
	b.check("Rollback")
}

func (b *sandbox) commit() {
	b.t.Helper()
	view, err := b.strategy.Commit(b.ctx(), b.ref)
	b.ok("Commit", err)
	now := scan(b.t, b.model)
	b.wantChanges("Commit", view, now)
	for path := range compare(b.base, now) {
		if b.inSource[path] = now[path]; now[path] == nil {
			delete(b.inSource, path)
		}
	}
	// The sandbox may take in the source's other edits now, or go on without them.
	if len(compare(now, b.inSource)) > 0 && len(compare(scan(b.t, b.ref.Path), b.inSource)) == 0 {
		now = maps.Clone(b.inSource)
		b.setModel(now)
	}
	b.base = now
	b.check("Commit")
}

// restoreAndCommit commits the present state after a round trip through a checkpoint.
func (b *sandbox) restoreAndCommit() {
	b.t.Helper()
	id := b.checkpoint()
	b.rollback()
	b.restore(id)
	b.commit()
}
