package changeset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// shortLines returns that many lines of a few kinds, which are dear to compare.
func shortLines(seed uint64, lines int) string {
	rng := rand.New(rand.NewPCG(seed, 0))
	text := make([]byte, 0, 2*lines)
	for range lines {
		text = append(text, 'a'+byte(rng.IntN(8)), '\n')
	}
	return string(text)
}

func TestComparingLinesCanBeInterrupted(t *testing.T) {
	r := newMergeRig(t)
	side := func(seed uint64) snapshot.Entry { return r.tree(treetest.Files{"f": shortLines(seed, 50_000)}) }
	sides := Sides{side(1), side(2), side(3)}
	change := Change{Status: Modified, Path: "f", Old: r.at(sides.Base, "f"), New: r.at(sides.Sandbox, "f")}
	calls := map[string]func(context.Context) error{
		"update": func(ctx context.Context) error {
			_, err := r.Update(ctx, sides)
			return err
		},
		"forced commit": func(ctx context.Context) error {
			_, err := r.Commit(ctx, sides, CommitOptions{Force: true})
			return err
		},
		"patch": func(ctx context.Context) error {
			return WritePatch(ctx, io.Discard, r.Trees, []Change{change}, PatchOptions{})
		},
		"stat": func(ctx context.Context) error {
			_, _, _, err := CountLines(ctx, r.Trees, change)
			return err
		},
	}
	for name, call := range calls {
		// A walk of one file asks far less often, so the end comes among its lines.
		if err := call(&expiringContext{t.Context(), 50}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v after it was interrupted", name, err)
		}
	}
}

// allocated returns the bytes that fn allocates, whether it keeps them or not.
func allocated(fn func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	fn()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestManyEmptyLinesMergeInLittleMemory(t *testing.T) {
	for _, size := range []int{900_000, 15_000_000} {
		r, third := newMergeRig(t), strings.Repeat("\n", size/3)
		side := func(a, b, c, d string) snapshot.Entry {
			return r.tree(treetest.Files{"f": a + third + b + third + c + third + d})
		}
		sides := Sides{side("", "", "", ""), side("a\n", "", "", "d\n"), side("", "b\n", "", "")}
		var out Outcome
		used := allocated(func() { out = sure(r.Update(t.Context(), sides)) })
		t.Logf("%d bytes took %d", size, used)
		if used > 8*size+8<<20 {
			t.Errorf("merging %d bytes allocated %d", size, used)
		}
		r.said(out, "", "")
		if !r.at(out.Tree, "f").SameData(r.at(side("a\n", "b\n", "", "d\n"), "f")) {
			t.Error("the merged file is wrong")
		}
	}
}

func TestRewritesOfManyShortLinesConflict(t *testing.T) {
	r := newMergeRig(t)
	side := func(seed uint64) snapshot.Entry { return r.tree(treetest.Files{"f": shortLines(seed, 1_500_000)}) }
	sides := Sides{side(1), side(2), side(3)}
	out := sure(r.Update(t.Context(), sides))
	r.said(out, "f", "")
	if !r.at(out.Tree, "f").SameData(r.at(sides.Sandbox, "f")) {
		t.Error("the file was merged by line, where it should stay the sandbox's")
	}
}

func TestFindingRenamesCanBeInterrupted(t *testing.T) {
	r := newMergeRig(t)
	var text []byte
	for i := range 100_000 {
		text = fmt.Appendln(text, i)
	}
	root := r.tree(treetest.Files{"old": string(text), "new": string(text) + "more\n"})
	changes := []Change{{Status: Added, Path: "new", New: r.at(root, "new")}, {Status: Deleted, Path: "old", Old: r.at(root, "old")}}
	if _, err := findRenames(&expiringContext{t.Context(), 50}, r.Trees, changes); !errors.Is(err, context.Canceled) {
		t.Errorf("the search gave %v after it was interrupted", err)
	}
}
