package gitstate

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Scratch is a bare repository on disk with the objects of several states. Git
// runs in it with none of their settings or hooks, nor the user's.
//
// Its first error sticks: later calls do nothing, and [Scratch.Close] returns it.
type Scratch struct {
	ctx     context.Context
	program string
	dir     string
	now     time.Time
	err     error
}

// NewScratch makes one below tempDir. Its commits are dated now.
func NewScratch(ctx context.Context, tempDir string, now time.Time, states ...*State) (*Scratch, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, fmt.Errorf("install git 2.38 or later: %w", err)
	}
	r := &Scratch{ctx: ctx, program: program, now: now}
	if r.dir, err = os.MkdirTemp(tempDir, "git-"); err != nil {
		return nil, err
	}
	var major, minor int
	version := r.git("", "version")
	if _, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor); err != nil || major<<8+minor < 2<<8+38 {
		r.fail(fmt.Errorf("install git 2.38 or later: this is %q", version))
	}
	format := "sha1"
	var shallow []byte
	for _, s := range states {
		if len(s.Head.ID) == 64 {
			format = "sha256"
		}
		data, err := s.ReadFile("shallow")
		shallow = append(shallow, data...)
		r.fail(err)
	}
	r.git("", "init", "--quiet", "--bare", "--template=", "--object-format="+format)
	if len(shallow) > 0 {
		r.fail(os.WriteFile(filepath.Join(r.dir, "shallow"), shallow, 0o600))
	}
	for _, s := range states {
		r.copyObjects(s)
	}
	if r.err != nil {
		return nil, r.Close()
	}
	return r, nil
}

// Close removes the repository and returns its first error.
func (r *Scratch) Close() error { return errors.Join(r.err, os.RemoveAll(r.dir)) }

func (r *Scratch) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *Scratch) copyObjects(s *State) {
	r.fail(s.eachFile("objects", func(path string, e snapshot.Entry) error {
		if IsCache(path) {
			return nil
		}
		return r.copyFile(s, e, path)
	}))
	entries, err := s.trees.List(s.dir)
	r.fail(err)
	for _, e := range entries {
		if strings.HasPrefix(e.Name, "sharedindex.") {
			r.fail(r.copyFile(s, e, e.Name))
		}
	}
}

// IsCache reports whether a path in a git directory is a temporary file or an index of
// that directory's objects. Such a file must not be copied to another.
func IsCache(path string) bool {
	_, name := snapshot.Split(path)
	return strings.HasPrefix(path, "objects/info/commit-graph") || path == "objects/info/packs" ||
		strings.HasPrefix(path, "objects/") && (strings.HasPrefix(name, "multi-pack-index") ||
			strings.HasPrefix(name, "tmp_") || strings.HasPrefix(name, ".tmp-"))
}

// copyFile writes e at path, unless something is there.
func (r *Scratch) copyFile(s *State, e snapshot.Entry, path string) error {
	path = filepath.Join(r.dir, path)
	if err := errors.Join(r.ctx.Err(), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(s.trees.WriteSparse(f, e), f.Truncate(e.Size), f.Close())
}

// git runs a command that must succeed, and returns what it printed.
func (r *Scratch) git(input string, args ...string) string {
	out, no := r.ask(input, args...)
	if no {
		r.fail(fmt.Errorf("git %s failed", commandIn(args)))
	}
	return out
}

// workTree is a directory for the few commands that need files.
func (r *Scratch) workTree() string {
	dir := filepath.Join(r.dir, "work")
	r.fail(os.MkdirAll(dir, 0o700))
	return dir
}

// inWorkTree puts before a command's arguments those that run it in the work tree.
func (r *Scratch) inWorkTree(args ...string) []string {
	return append([]string{"-C", r.workTree(), "--git-dir=..", "--work-tree=."}, args...)
}

// ask runs a command whose exit status 1 is an answer, not a failure.
func (r *Scratch) ask(input string, args ...string) (out string, no bool) {
	if r.err != nil {
		return "", false
	}
	env := []string{
		"GIT_DIR=.", "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1", "LC_ALL=C",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=core.splitIndex", "GIT_CONFIG_VALUE_0=false",
	}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env, role+"_NAME=snapfs", role+"_EMAIL=snapfs@localhost",
			fmt.Sprintf("%s_DATE=@%d %s", role, r.now.Unix(), r.now.Format("-0700")))
	}
	var stderr bytes.Buffer
	cmd := environ.Command(r.ctx, r.dir, env, r.program, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	no = err != nil && cmd.ProcessState.ExitCode() == 1
	if err != nil && !no {
		r.fail(errors.Join(r.ctx.Err(), fmt.Errorf("git %s: %w: %s", commandIn(args), err, bytes.TrimSpace(stderr.Bytes()))))
	}
	return strings.TrimSuffix(string(stdout), "\n"), no
}

// commandIn returns the name of the command among git's arguments.
func commandIn(args []string) string {
	for args[0][0] == '-' {
		if len(args[0]) == 2 {
			args = args[1:] // The short options take a value.
		}
		args = args[1:]
	}
	return args[0]
}

// Contains reports whether the history of tip holds the commit id.
func (r *Scratch) Contains(tip, id string) bool {
	if !isID(tip) || !isID(id) {
		return false
	}
	_, no := r.ask("", "merge-base", "--is-ancestor", id, tip)
	return !no
}

// isID reports whether s is an object id, and so safe as an argument of git.
func isID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}
