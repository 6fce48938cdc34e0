package histories

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// The model knows nothing of bases or merges. Every line that anyone writes is
// unique, and so is every git commit. It calls both a "piece", and tracks only
// where each piece is and who dropped it on purpose.

const (
	binary = "bin"
	gitDir = ".git"
)

// paths are all the files that a history may have.
var paths = []string{"a", "d/b", binary, "f", "e/g"}

// contents maps each piece in a directory to the path that holds it.
type contents map[string]string

// without lists the pieces of c that other lacks.
func (c contents) without(other contents) (pieces []string) {
	for piece := range c {
		if other[piece] == "" {
			pieces = append(pieces, piece)
		}
	}
	slices.Sort(pieces)
	return pieces
}

// files leaves out the git commits.
func (c contents) files() contents {
	files := maps.Clone(c)
	maps.DeleteFunc(files, func(_, path string) bool { return path == gitDir })
	return files
}

// sandbox is what the model knows of one sandbox.
type sandbox struct {
	api.Sandbox
	has       contents
	conflicts []string
	// saved holds what the checkpoints that the model saw must restore.
	saved map[int]contents
	// landings holds the checkpoints that changed the source.
	landings map[int]landing
	// mayDrop has the pieces that its commits may take from the source: those
	// that it wrote, landed or dropped on purpose.
	mayDrop map[string]bool
	// excused has the pieces that somebody else took from the source. The
	// sandbox need not list them as its work.
	excused map[string]bool
}

// landing is what one commit, or one undo in the source, did there.
type landing struct {
	added, removed []string
	// reversal says that it took a commit back.
	reversal bool
}

func (s *sandbox) target() api.Target { return api.Target{Sandbox: s.Name} }
func (s *sandbox) inPlace() bool      { return s.Path == s.Source }

func isMarker(line string) bool { return strings.ContainsAny(line[:1], "<=>|") }

func (h *history) lines(dir, path string) []string {
	data, err := os.ReadFile(filepath.Join(dir, path))
	if !errors.Is(err, fs.ErrNotExist) {
		disktest.Must(h.t, err)
	}
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func (h *history) read(dir string) contents {
	found := contents{}
	for _, path := range paths {
		for _, line := range slices.DeleteFunc(h.lines(dir, path), isMarker) {
			found[line] = path
		}
	}
	// A worktree has no branch of its own to read.
	tip, err := os.ReadFile(dir + "/.git/refs/heads/main")
	if err != nil {
		return found
	}
	commits, known := h.commits[string(tip)]
	if !known {
		commits = strings.Fields(h.git(dir, "log", "--no-merges", "--format=%s", "main"))
		h.commits[string(tip)] = commits
	}
	for _, subject := range commits {
		found[subject] = gitDir
	}
	return found
}

// sourceChanged takes note of the source's new contents. by is the sandbox that
// changed it, or nil for the user.
func (h *history) sourceChanged(by *sandbox) landing {
	now := h.read(h.dir)
	change := landing{added: now.without(h.source), removed: h.source.without(now)}
	h.source = now
	for _, s := range h.sandboxes {
		for _, piece := range change.added {
			delete(s.excused, piece)
			s.mayDrop[piece] = s.mayDrop[piece] || s == by
		}
		for _, piece := range change.removed {
			s.excused[piece] = s != by || s.inPlace()
			s.mayDrop[piece] = s.mayDrop[piece] || s.inPlace()
		}
		if s.inPlace() {
			s.has = now
		}
	}
	return change
}

// work lists what the sandbox has and the source lacks, unless it is excused.
func (h *history) work(s *sandbox) []string {
	return slices.DeleteFunc(s.has.without(h.source), func(piece string) bool { return s.excused[piece] })
}

func (h *history) mustHold(what string, got, want contents) {
	h.t.Helper()
	if !maps.Equal(got, want) {
		h.t.Fatalf("rule 1: %s lost %q and gained %q", what, want.without(got), got.without(want))
	}
}

// checkFiles fails if any file is not as the model last saw it. Each action has
// by then told the model of the changes that it was allowed to make.
func (h *history) checkFiles() {
	h.mustHold("the source", h.read(h.dir), h.source)
	for _, s := range h.sandboxes {
		if s.Mounted {
			h.mustHold(s.Name, h.read(string(s.Path)), s.has)
		}
	}
}

// checkListed fails unless status, or beyond its sample the diff, reports all of the sandbox's work.
func (h *history) checkListed(s *sandbox) {
	status := must(h, api.CallStatus, s.target())
	s.Sandbox, s.conflicts = status.Sandbox, nil
	for _, path := range status.Conflicts {
		s.conflicts = append(s.conflicts, string(path))
	}
	work := h.work(s)
	if len(work) == 0 {
		return
	}
	if status.Uncommitted.Total()+len(status.Uncommitted.Folds) == 0 {
		h.t.Fatalf("rule 2: the status of %s has no changes, but the source lacks %q", s.Name, work)
	}
	changes := status.Uncommitted.Sample
	for _, piece := range work {
		path := s.has[piece]
		if !lists(changes, path) {
			changes = must(h, api.CallDiff, api.DiffRequest{Target: s.target()}).Changes
		}
		if !lists(changes, path) {
			h.t.Fatalf("rule 2: the diff of %s leaves out %s, but the source lacks its %q", s.Name, path, piece)
		}
	}
}

func lists(changes []api.Change, path string) bool {
	return slices.ContainsFunc(changes, func(c api.Change) bool { return strings.HasPrefix(c.Path+"/", path+"/") })
}
