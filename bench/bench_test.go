package bench

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/ui/benchflags"
)

func TestMain(m *testing.M) { clitest.Main(m) }

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// tiny returns options for a run of one round in a world.
func tiny(w *clitest.World, rows ...string) Options {
	return Options{
		Program: w.Sh("command -v snapfs"), Scratch: w.Outside, Rows: rows,
		Effort: Effort{Rounds: 1, Least: 1, Files: 20, Many: 250, Large: chunkSize, Checkpoints: blameEvery + 2},
	}
}

func wantEmpty(t *testing.T, w *clitest.World) {
	t.Helper()
	if left, err := os.ReadDir(w.Outside); err != nil || len(left) > 0 || len(w.Mounts()) > 0 {
		t.Errorf("left behind: %v, mounts %v, %v", left, w.Mounts(), err)
	}
}

// measured runs rows, and checks that each key has a figure and that nothing is left.
func measured(t *testing.T, w *clitest.World, opts Options, keys ...Key) *Report {
	t.Helper()
	found, err := Run(t.Context(), opts)
	must(t, err)
	wantEmpty(t, w)
	for _, key := range keys {
		if result := found.find(key); result == nil || result.P50 <= 0 {
			t.Errorf("no figure for %v; skipped: %v", key, found.Skipped)
		}
	}
	return found
}

func TestARunMeasuresACopyAndLeavesNothing(t *testing.T) {
	clitest.EachUser(t, func(t *testing.T) {
		testenv.FUSE(t)
		testenv.Program(t, "git", "git")
		w := clitest.New(t)
		must(t, generate(t.Context(), w.Source, 20, 100))
		w.Sh(`cd "$P"; ln -s nowhere link; echo 'file10*' >.gitignore; echo 'gitdir: /nowhere' >.git; mkfifo pipe; cp -a "$P" "$WORK/before"`)
		opts := tiny(w, "history", "linked", "million", "mount", "memory", "large", "read", "write", "hook", "watch", "container", "blame")
		opts.Project = w.Source
		found := measured(t, w, opts,
			Key{workEdit, bySnapfs, Whole}, Key{workRestore, byGit, Whole}, Key{workRestore, byGitTrees, Whole},
			Key{workFork, bySnapfs, Whole}, Key{workLinked, byAppend, Whole}, Key{workMillion, bySnapfs, Whole},
			Key{workStatus + warm, bySnapfs, Whole}, Key{workHook, bySnapfs, Whole}, Key{workUnder + "none", bySnapfs, Whole},
			Key{workCommitOfTen, bySnapfs, Whole}, Key{workStoreSize, bySnapfs, Whole}, Key{workMountAgain, byStatWalk, Whole})
		must(t, disktest.Compare(filepath.Join(w.Root, "before"), w.Source, disktest.Times))

		for _, peer := range []string{byBtrfs, byRestic} {
			skipped := slices.ContainsFunc(found.Skipped, func(s Skipped) bool { return s.What == peer && s.Reason != "" })
			if measured := found.find(Key{workCheckpoint, peer, Whole}) != nil; measured == skipped {
				t.Errorf("%s: measured %v, skipped %v", peer, measured, skipped)
			}
		}
		var table bytes.Buffer
		must(t, found.WriteTable(&table))
		for _, text := range []string{"22 times faster than shadow git", "no container engine is named"} {
			if !strings.Contains(table.String(), text) {
				t.Errorf("the table lacks %q:\n%s", text, &table)
			}
		}
		var plot struct {
			Panels []struct{} `xml:"g"`
		}
		if err := xml.Unmarshal(found.Plot(), &plot); err != nil || len(plot.Panels) != 2 {
			t.Errorf("the plot has %d panels: %v", len(plot.Panels), err)
		}
	})
}

func TestAnInterruptedRunLeavesNothing(t *testing.T) {
	testenv.FUSE(t)
	w := clitest.New(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	opts := tiny(w, "memory")
	opts.Effort.Idle = cleanupPatience
	done := make(chan error)
	go func() {
		_, err := Run(ctx, opts)
		done <- err
	}()
	w.Eventually("a mount", func() bool { return len(w.Mounts()) > 0 })
	cancel()
	if err := <-done; err == nil {
		t.Error("the run succeeded")
	}
	wantEmpty(t, w)
}

func TestTheCommand(t *testing.T) {
	testenv.FUSE(t)
	w := clitest.New(t)
	must(t, generate(t.Context(), w.Source, 20, 100))
	found := clitest.JSON[Report](w, "bench", w.Source, "--rows", "linked", "--scratch", w.Outside, "--out", "figures")
	if found.Project.Files != 20 || len(found.Targets) != 1 {
		t.Errorf("got %+v", found)
	}
	w.Sh("test -s figures/bench.json -a -s figures/bench.txt")
	wantEmpty(t, w)

	if got := w.Try("snapfs", "bench", "--rows", "nothing"); got.Code != 2 || !strings.Contains(got.Stderr, "history") {
		t.Errorf("an unknown row: %+v", got)
	}
	if got := w.Try("snapfs", "bench", w.Root, "--scratch", w.Outside); got.Code != 1 || !strings.Contains(got.Stderr, "--scratch") {
		t.Errorf("scratch inside the project: %+v", got)
	}
	wantEmpty(t, w)
	for _, row := range allRows() {
		if !strings.Contains(benchflags.Command(new(benchflags.Flags)).Long, row.name) {
			t.Errorf("the help does not name the row %s", row.name)
		}
	}
}

func TestAWrongRestoreIsCaught(t *testing.T) {
	source, dir := t.TempDir(), t.TempDir()
	must(t, generate(t.Context(), source, filesPerRound, 100))
	p, err := survey(source, Whole)
	must(t, err)
	must(t, copyFiles(t.Context(), source, dir, p.files))
	e := newEditor(dir, p)
	must(t, errors.Join(e.edit(), e.verify(true)))
	must(t, withFile(filepath.Join(dir, p.files[0].path), 0, func(f *os.File) error {
		_, err := f.WriteString("?")
		return err
	}))
	if e.verify(false) == nil {
		t.Error("a changed byte went unnoticed")
	}
	nothing := func() error { return nil }
	if new(lab).historyTurn("idle", keeper{checkpoint: nothing, restore: nothing}, newEditor(source, p)) == nil {
		t.Error("a restore that did nothing went unnoticed")
	}
}

func TestVerdictsComeFromMedians(t *testing.T) {
	var r Report
	for _, seconds := range []float64{9, 1, 2} {
		r.add(Key{workCheckpoint, bySnapfs, Whole}, unitSeconds, seconds)
		r.add(Key{workCheckpoint, byGit, Whole}, unitSeconds, 48)
		r.add(Key{workCheckpoint, byBtrfs, Whole}, unitSeconds, 3)
	}
	r.conclude()
	if ours := r.Results[0]; ours.P50 != 2 || ours.P99 != 9 {
		t.Errorf("got %+v", ours)
	}
	if v := r.Targets; len(v) != 2 || v[0].Measured != 24 || !v[0].Met || v[1].Measured != 1.5 || v[1].Met {
		t.Errorf("got %+v", v)
	}
}
