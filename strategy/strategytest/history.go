package strategytest

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/strategy"
)

func testCheckpoints(b *sandbox) {
	start := b.checkpoint()
	b.edit(tree{"README": text("first\n"), "added/file": script("added\n"), "docs": nil})
	first := b.checkpoint()
	b.edit(tree{"README": text("second\n"), "added": link("src"), "src/lib": nil})
	second := b.checkpoint()
	for i, id := range []string{first, first, second, start, second, first} {
		b.restore(id)
		// Work done after a restore must not seep into the checkpoint.
		b.edit(tree{"README": text(fmt.Sprint(i)), "stray": text("stray\n")})
	}
	for _, id := range []string{"no-such-checkpoint", "987654", "../work"} {
		b.refused(fmt.Sprintf("RestoreCheckpoint(%q)", id), b.strategy.RestoreCheckpoint(b.ctx(), b.ref, id), strategy.ErrNotFound)
	}
	b.check("restores that failed")
	b.rollback()
	b.restore(second)
}

func testCommitMovesBase(b *sandbox) {
	before := b.checkpoint()
	b.edit(tree{"README": text("first\n"), "new/file": text("new\n"), "docs": nil})
	b.commit()
	b.commit()
	b.edit(tree{"README": text("second\n"), "new/file": nil})
	b.rollback()
	b.edit(tree{"README": text("third\n")})
	b.commit()
	// A restore leaves the base alone, so this diff undoes both commits.
	b.restore(before)
	b.commit()
}

func testCommitKeepsOtherEdits(b *sandbox) {
	b.edit(tree{"README": text("ours\n"), "src/ours": text("ours\n"), "src/lib/one": nil})
	b.editSource(tree{"src/main": text("theirs\n"), "src/theirs": text("theirs\n"), "docs/guide": nil})
	b.commit()
	b.edit(tree{"README": text("ours again\n")})
	b.editSource(tree{"src/lib/two": script("theirs\n")})
	b.commit()
	b.rollback()
	b.commit()
}

func testConflicts(b *sandbox) {
	outside := b.t.TempDir()
	untouched := tree{"guide": text("guide\n")}
	edit(b.t, outside, untouched)
	for _, c := range []struct {
		name         string
		ours, theirs tree
	}{
		{"BothEdit", tree{"src/main": text("ours\n")}, tree{"src/main": text("them\n")}},
		{"BothAdd", tree{"new": text("ours\n")}, tree{"new": text("theirs\n")}},
		{"TheyDelete", tree{"src/main": text("ours\n")}, tree{"src/main": nil}},
		{"WeDelete", tree{"src/lib": nil}, tree{"src/lib/one": text("theirs\n")}},
		{"FileAndDirectory", tree{"new": text("ours\n")}, tree{"new/file": text("theirs\n")}},
		{"DirectoryBecameSymlink", tree{"docs/guide": text("ours\n")}, tree{"docs": link(outside)}},
	} {
		b.t.Run(c.name, func(t *testing.T) {
			b := b.another(t)
			// Changes that could land come before the conflict and after it.
			b.edit(tree{"README": text("harmless\n"), "empty": nil, "zebra": text("harmless\n")})
			b.edit(c.ours)
			was := maps.Clone(b.inSource)
			b.editSource(c.theirs)
			for range 2 {
				_, err := b.strategy.Commit(b.ctx(), b.ref)
				b.refused("Commit", err, strategy.ErrConflict)
				b.check("a conflict")
			}
			wantTree(t, "a directory outside the source", outside, untouched)

			// Once the source gives way, the same changes land.
			for path := range c.theirs {
				edit(t, b.source, tree{path: nil})
			}
			edit(t, b.source, tree{"new": nil}) // even an empty directory stands in a file's way
			b.editSource(was)
			b.commit()
		})
	}
}

func testSiblings(b *sandbox) {
	other := b.create(b.source)
	if other.ref.ID == b.ref.ID || other.ref.Path == b.ref.Path {
		b.t.Fatalf("two sandboxes share an ID or a Path: %+v and %+v", b.ref, other.ref)
	}
	b.edit(tree{"README": text("one\n")})
	other.edit(tree{"src/main": text("other\n")})
	b.commit()
	b.ok("Cleanup", b.strategy.Cleanup(b.ctx(), b.ref))
	other.inSource = b.inSource
	other.check("a sibling's Commit and Cleanup")
	other.commit()
}

func testConcurrent(b *sandbox) {
	var wg sync.WaitGroup
	for i := range 3 {
		// Subtests may be started from several goroutines, and then overlap
		// however few tests may run in parallel.
		wg.Go(func() {
			b.t.Run(fmt.Sprint(i), func(t *testing.T) {
				b := b.another(t)
				b.write("mine", fmt.Sprint(i))
				b.restoreAndCommit()
			})
		})
	}
	wg.Wait()
}

func testCleanup(b *sandbox) {
	repository := func(dir string) string {
		worktrees, _ := filepath.Glob(filepath.Join(dir, ".git", "worktrees", "*"))
		return fmt.Sprint(treetest.Git(b.t, dir, "for-each-ref"), worktrees)
	}
	source := newSource(b.t)
	before := repository(source)
	b = b.create(source)
	b.edit(tree{"README": text("uncommitted\n"), "new/file": text("new\n")})
	b.checkpoint()
	for range 2 {
		b.ok("Cleanup", b.strategy.Cleanup(b.ctx(), b.ref))
		wantTree(b.t, "after Cleanup, the source", source, b.inSource)
	}
	if after := repository(source); after != before {
		b.t.Errorf("after Cleanup, the source's refs and worktrees are\n%s\nwant\n%s", after, before)
	}
	if _, err := os.Lstat(b.ref.Path); !b.inPlace && !errors.Is(err, fs.ErrNotExist) {
		b.t.Errorf("after Cleanup, %s is still there", b.ref.Path)
	}
}
