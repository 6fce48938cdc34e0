package histories

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

const actionsPerHistory = 30

// history is one source and its sandboxes.
type history struct {
	t         *testing.T
	w         *clitest.World
	rng       *rand.Rand
	dir       string
	source    contents
	sandboxes []*sandbox
	// commits caches the subjects of the git commits that lead to each tip.
	commits map[string][]string
	clock   int
}

func newHistory(t *testing.T, w *clitest.World, project string, seed int, strategyName string) *history {
	h := &history{
		t: t, w: w, rng: rand.New(rand.NewPCG(uint64(seed), 0)),
		dir: fmt.Sprint(w.Outside, "/", seed), commits: map[string][]string{},
	}
	disktest.Must(t, os.CopyFS(h.dir, os.DirFS(project)))
	t.Cleanup(func() {
		for _, s := range h.sandboxes {
			must(h, api.CallRemove, api.RemoveRequest{Target: s.target(), Force: true})
		}
		disktest.Must(t, os.RemoveAll(h.dir))
	})
	h.source = h.read(h.dir)
	made := must(h, api.CallCreate, api.CreateRequest{Source: api.Text(h.dir), Name: fmt.Sprint("s", seed), Strategy: strategyName})
	h.add(made, map[string]bool{}, map[string]bool{})
	return h
}

func (h *history) add(made api.Sandbox, mayDrop, excused map[string]bool) *sandbox {
	s := &sandbox{Sandbox: made, mayDrop: mayDrop, excused: excused, landings: map[int]landing{}}
	h.sandboxes = append(h.sandboxes, s)
	s.has = h.read(string(s.Path))
	s.saved = map[int]contents{0: s.has}
	return s
}

func (h *history) play() {
	var actions []func(*sandbox)
	for _, a := range []struct {
		weight int
		do     func(*sandbox)
	}{
		{6, h.userEdits}, {1, h.userCommitsInGit}, {12, h.agentEdits}, {2, h.agentCommitsInGit}, {1, h.chmod},
		{8, h.commit}, {2, h.commitPath}, {8, h.update}, {6, h.restore}, {2, h.restorePath}, {10, h.undo},
		{2, h.fork}, {1, h.unmount}, {1, h.endDaemon}, {2, h.remove},
	} {
		actions = append(actions, slices.Repeat([]func(*sandbox){a.do}, a.weight)...)
	}
	for range actionsPerHistory {
		s := pick(h, h.sandboxes)
		pick(h, actions)(s)
		h.checkFiles()
		if len(h.sandboxes) == 0 {
			return
		}
	}
	for _, s := range h.sandboxes {
		h.commit(s)
	}
}

func pick[T any](h *history, from []T) T { return from[h.rng.IntN(len(from))] }

func (h *history) oneIn(n int) bool { return h.rng.IntN(n) == 0 }

func (h *history) newPiece(writer string) string {
	h.clock++
	return fmt.Sprint(writer, h.clock)
}

// try makes a call that may be refused in the given ways, and reports whether it succeeded.
func try[Request, Result any](h *history, call api.Call[Request, Result], req Request, refusals ...error) (Result, bool) {
	h.t.Helper()
	result, err := client.Do(context.Background(), client.Client{Store: h.w.Store, NoStart: true}, call, req)
	if err == nil {
		return result, true
	}
	if !slices.ContainsFunc(refusals, func(kind error) bool { return errors.Is(err, kind) }) {
		h.t.Fatalf("%s: %v", call, err)
	}
	h.t.Logf("  refused: %.120q", err)
	return result, false
}

func must[Request, Result any](h *history, call api.Call[Request, Result], req Request) Result {
	h.t.Helper()
	result, _ := try(h, call, req)
	return result
}

func (h *history) git(dir string, args ...string) string {
	r := h.w.In(dir).Try("git", args...)
	if r.Code != 0 {
		h.t.Fatalf("git %q in %s: %s%s", args, dir, r.Stdout, r.Stderr)
	}
	return r.Stdout
}

// mounted returns the sandbox's directory, ready for use.
func (h *history) mounted(s *sandbox) string {
	if !s.Mounted {
		s.Sandbox = must(h, api.CallMount, api.MountRequest{Target: s.target()})
	}
	return string(s.Path)
}

func (h *history) write(dir, path string, lines []string) {
	file := filepath.Join(dir, path)
	disktest.Must(h.t, os.MkdirAll(filepath.Dir(file), 0o755))
	disktest.Must(h.t, os.WriteFile(file, []byte(strings.Join(lines, "\n")+"\n"), 0o644))
}

// edit deletes a file, or adds or replaces one of its lines.
func (h *history) edit(writer, dir, path string) {
	lines, piece := h.lines(dir, path), h.newPiece(writer)
	at := h.rng.IntN(len(lines) + 1)
	switch {
	case len(lines) > 0 && h.oneIn(6):
		h.t.Logf("%s: delete %s", filepath.Base(dir), path)
		disktest.Must(h.t, os.Remove(filepath.Join(dir, path)))
		return
	case path == binary:
		lines = []string{"\x00" + piece}
	case at < len(lines) && h.oneIn(3):
		lines[at] = piece
	default:
		lines = slices.Insert(lines, at, piece)
	}
	h.t.Logf("%s: write %s %q", filepath.Base(dir), path, lines)
	h.write(dir, path, lines)
}

func (h *history) userEdits(*sandbox) {
	h.edit("user", h.dir, pick(h, paths))
	h.sourceChanged(nil)
}

func (h *history) commitInGit(writer, dir string) {
	subject := h.newPiece(writer + "-git")
	h.t.Logf("%s: git commit %s", filepath.Base(dir), subject)
	h.git(dir, "commit", "-qa", "--allow-empty", "-m", subject)
}

func (h *history) userCommitsInGit(*sandbox) {
	h.commitInGit("user", h.dir)
	h.sourceChanged(nil)
}

// agentWrote takes note of changes that were made on purpose in the sandbox.
func (h *history) agentWrote(s *sandbox) {
	if s.inPlace() {
		h.sourceChanged(s)
		return
	}
	now := h.read(string(s.Path))
	for _, piece := range slices.Concat(now.without(s.has), s.has.without(now)) {
		s.mayDrop[piece] = true
	}
	s.has = now
}

// agentEdits works in a step, or else behind the daemon's back.
func (h *history) agentEdits(s *sandbox) {
	path := pick(h, paths)
	if slices.Contains(s.conflicts, path) {
		h.resolve(s, path)
		return
	}
	if h.oneIn(2) {
		h.edit("agent", h.mounted(s), path)
		h.agentWrote(s)
		return
	}
	step := must(h, api.CallBeginStep, api.BeginStepRequest{Target: s.target(), Tool: "edit"})
	h.edit("agent", h.mounted(s), path)
	number := must(h, api.CallEndStep, api.EndStepRequest{ID: step.ID}).Number
	h.t.Logf("  as step %d", number)
	h.agentWrote(s)
	s.saved[number] = s.has
	h.checkListed(s)
}

func (h *history) agentCommitsInGit(s *sandbox) {
	// Markers in a git commit would come back as if they were the agent's text.
	if len(s.conflicts) == 0 {
		h.commitInGit("agent", h.mounted(s))
		h.agentWrote(s)
	}
}

// chmod changes every file without deciding anything about its content.
func (h *history) chmod(s *sandbox) {
	h.t.Logf("%s: chmod", s.Name)
	for _, path := range paths {
		file := filepath.Join(h.mounted(s), path)
		if info, err := os.Stat(file); err == nil {
			disktest.Must(h.t, os.Chmod(file, info.Mode()^0o020))
		}
	}
}

// resolve keeps both sides of a text in conflict, and otherwise takes the source's.
func (h *history) resolve(s *sandbox, path string) {
	h.t.Logf("%s: resolve %s", s.Name, path)
	if lines := h.lines(h.mounted(s), path); slices.ContainsFunc(lines, isMarker) {
		h.write(string(s.Path), path, slices.Compact(slices.DeleteFunc(lines, isMarker)))
		h.checkListed(s)
		return
	}
	req := api.RestoreRequest{Target: s.target(), Rev: "base", Paths: []api.Text{api.Text(path)}}
	if out, ok := try(h, api.CallRestore, req, api.ErrNotFound); ok {
		h.rewritten(s, out)
	}
}

// rewritten takes note of a call that may have changed the sandbox's files. What
// they were must be in a checkpoint, which a later restore may put to the test.
func (h *history) rewritten(s *sandbox, out api.Outcome) {
	if out.Checkpoint == nil {
		h.checkListed(s)
		return
	}
	h.t.Logf("  as checkpoint %d", out.Number)
	before := s.has
	s.has = h.read(h.mounted(s))
	s.saved[out.Previous], s.saved[out.Number] = before, s.has
	if s.inPlace() {
		for _, piece := range h.sourceChanged(s).removed {
			if before[piece] == gitDir {
				h.t.Fatalf("rule 1: the git commit %s has gone from the source", piece)
			}
		}
	}
	h.checkListed(s)
}

// landed takes note of a call that may have changed the source, and may have
// taken from it only the pieces that allowed accepts.
func (h *history) landed(s *sandbox, out api.Outcome, reversal bool, allowed func(piece string) bool) {
	change := h.sourceChanged(s)
	change.reversal = reversal
	if out.Checkpoint != nil {
		h.t.Logf("  as checkpoint %d: the source gains %q and loses %q", out.Number, change.added, change.removed)
		s.landings[out.Number] = change
		s.saved[out.Previous], s.saved[out.Number] = s.has, s.has
	}
	for _, piece := range change.removed {
		if !allowed(piece) {
			h.t.Fatalf("rule 1: %q has gone from the source, and nobody dropped it", piece)
		}
	}
	h.checkListed(s)
}

func (h *history) commit(s *sandbox)     { h.commitOnly(s, nil) }
func (h *history) commitPath(s *sandbox) { h.commitOnly(s, []api.Text{api.Text(pick(h, paths))}) }

func (h *history) commitOnly(s *sandbox, only []api.Text) {
	h.t.Logf("%s: commit %s", s.Name, only)
	out, ok := try(h, api.CallCommit, api.CommitRequest{Target: s.target(), Paths: only}, api.ErrConflict, api.ErrNotFound)
	if !ok {
		h.checkListed(s)
		return
	}
	h.landed(s, out, false, func(piece string) bool { return s.mayDrop[piece] && s.has[piece] == "" })
	for _, piece := range h.work(s) {
		if only == nil || slices.Contains(only, api.Text(s.has[piece])) {
			h.t.Fatalf("rule 2: the commit left out %q", piece)
		}
	}
}

func (h *history) update(s *sandbox) {
	if h.oneIn(2) {
		h.userEdits(s)
	}
	h.t.Logf("%s: update", s.Name)
	work := h.work(s)
	out, _ := try(h, api.CallUpdate, s.target(), api.ErrConflict)
	h.rewritten(s, out)
	for _, piece := range work {
		if s.has[piece] == "" {
			h.t.Fatalf("rule 2: the update dropped %q, which the source lacks", piece)
		}
	}
	if !h.oneIn(3) {
		for _, path := range s.conflicts {
			h.resolve(s, path)
		}
	}
}

// checkpoint chooses any, but favours those that changed the source.
func (h *history) checkpoint(s *sandbox) int {
	if len(s.landings) > 0 && h.oneIn(2) {
		return pick(h, slices.Sorted(maps.Keys(s.landings)))
	}
	return h.rng.IntN(s.Head + 1)
}

func (h *history) restore(s *sandbox) {
	number := h.checkpoint(s)
	h.t.Logf("%s: restore %d", s.Name, number)
	want, known := s.saved[number]
	h.rewritten(s, must(h, api.CallRestore, api.RestoreRequest{Target: s.target(), Rev: strconv.Itoa(number), Force: true}))
	if known {
		h.mustHold(fmt.Sprint("checkpoint ", number), s.has.files(), want.files())
	}
}

func (h *history) restorePath(s *sandbox) {
	req := api.RestoreRequest{Target: s.target(), Rev: strconv.Itoa(h.checkpoint(s)), Paths: []api.Text{api.Text(pick(h, paths))}}
	h.t.Logf("%s: restore %s %s", s.Name, req.Rev, req.Paths)
	out, _ := try(h, api.CallRestore, req, api.ErrNotFound)
	h.rewritten(s, out)
}

func (h *history) undo(s *sandbox) {
	number := h.checkpoint(s)
	req := api.UndoRequest{Target: s.target(), Rev: strconv.Itoa(number)}
	if number == 0 {
		req.Rev = ""
	}
	h.t.Logf("%s: undo %s", s.Name, req.Rev)
	out, _ := try(h, api.CallUndo, req, api.ErrConflict, api.ErrNotFound)
	if undone, ok := s.landings[number]; ok && !s.inPlace() {
		h.landed(s, out, !undone.reversal, func(piece string) bool { return slices.Contains(undone.added, piece) })
		return
	}
	h.rewritten(s, out)
}

func (h *history) fork(s *sandbox) {
	if len(h.sandboxes) > 1 {
		return
	}
	req := api.ForkRequest{Target: s.target(), Name: h.newPiece(s.Name + "f")}
	want, excused := s.has, maps.Clone(s.excused)
	if !h.oneIn(3) {
		at := h.checkpoint(s)
		req.At, want = strconv.Itoa(at), s.saved[at]
		// To a fork of the past, its parent's later commits are somebody else's.
		for number, l := range s.landings {
			for _, piece := range l.removed {
				excused[piece] = excused[piece] || number > at && !l.reversal
			}
		}
	}
	h.t.Logf("%s: fork %s at %q", s.Name, req.Name, req.At)
	fork := h.add(must(h, api.CallFork, req), maps.Clone(s.mayDrop), excused)
	if want != nil {
		h.mustHold(fork.Name, fork.has.files(), want.files())
	}
	h.checkListed(fork)
}

func (h *history) unmount(s *sandbox) {
	h.t.Logf("%s: unmount", s.Name)
	must(h, api.CallUnmount, api.UnmountRequest{Target: s.target()})
	h.checkListed(s)
}

func (h *history) endDaemon(*sandbox) {
	signal := pick(h, []syscall.Signal{0, syscall.SIGKILL})
	h.t.Logf("end the daemon with signal %d", signal)
	if signal == 0 {
		h.w.AwaitExit(must(h, api.CallStop, api.Empty{}).PID)
	} else {
		for _, s := range h.sandboxes {
			// A view keeps the last second's writes in memory, as a disk's cache does.
			if s.Strategy == strategy.Snapshot {
				must(h, api.CallCheckpoint, api.CheckpointRequest{Target: s.target()})
			}
		}
		h.w.Kill(must(h, api.CallOwner, api.Empty{}).PID, signal)
	}
	if r := h.w.Try("snapfsd", "start", "--store", h.w.Store); r.Code != 0 {
		h.t.Fatal(r.Stderr)
	}
	for _, s := range h.sandboxes {
		h.checkListed(s)
	}
}

func (h *history) remove(s *sandbox) {
	work := h.work(s)
	if len(work) == 0 && len(h.sandboxes) == 1 && !h.oneIn(8) {
		return
	}
	h.t.Logf("%s: rm", s.Name)
	if _, ok := try(h, api.CallRemove, api.RemoveRequest{Target: s.target()}, api.ErrNeedsForce); !ok {
		h.checkListed(s)
		return
	}
	h.sandboxes = slices.DeleteFunc(h.sandboxes, func(other *sandbox) bool { return other == s })
	if len(work) > 0 {
		h.t.Fatalf("rule 2: rm threw away %q", work)
	}
}
