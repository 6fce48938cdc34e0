package hostrun

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/run/hostrun/keeper"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// remappedVar tells a nested run which sandbox stands at the source's path. It
// is needed when the remap covers the sandbox's own directory.
const remappedVar = "SNAPFS_REMAPPED"

// plan checks a Spec and resolves its paths.
func plan(spec Spec) (*keeper.Request, error) {
	switch {
	case len(spec.Command) == 0:
		return nil, errors.New("no command was given")
	case spec.Sandbox == "":
		return nil, errors.New("no sandbox directory was given")
	case spec.Timeout < 0:
		return nil, fmt.Errorf("the time-out %s is negative", spec.Timeout)
	case spec.Dir != "" && !filepath.IsLocal(spec.Dir):
		return nil, fmt.Errorf("the working directory %s is outside the sandbox; give it relative to the root", phrase.Quote(spec.Dir))
	case slices.ContainsFunc(slices.Concat(spec.Command, spec.Env), func(s string) bool { return strings.ContainsRune(s, 0) }):
		return nil, errors.New("the command or its environment holds a NUL byte, which no program can be given")
	}
	if mark := os.Getenv(remappedVar); mark != "" && mark == remapMark(spec.Source, spec.Sandbox) {
		spec.Sandbox = spec.Source
	}
	req := &keeper.Request{
		Command: spec.Command, Env: slices.Clone(spec.Env), Reachable: spec.Reachable,
		Timeout: spec.Timeout, Foreground: spec.Foreground, EndLeftover: spec.EndLeftover,
		Name: spec.Name, Store: spec.Store, Mounted: spec.Mounted,
	}
	var err error
	if req.Sandbox, err = resolve(spec.Sandbox); err != nil {
		return nil, fmt.Errorf("cannot reach the sandbox's directory: %w", err)
	}
	root := spec.Sandbox
	if spec.Source != "" {
		root = spec.Source
		source, err := resolve(spec.Source)
		if err != nil {
			return nil, fmt.Errorf("cannot put the sandbox at the source's path: %w; use --no-remap to run in the sandbox's own directory", err)
		}
		if source != req.Sandbox {
			req.Source = source
		}
	}
	if req.Source != "" && abspath.Within(req.Sandbox, req.Source) {
		req.Env = append(req.Env, remappedVar+"="+remapMark(spec.Sandbox, spec.Sandbox))
	}
	if req.Dir, err = filepath.Abs(filepath.Join(root, spec.Dir)); err != nil {
		return nil, err
	}
	req.Env = append(req.Env, "PWD="+req.Dir)
	if os.Geteuid() != 0 && (req.Source != "" || spec.Confine != nil) {
		req.Copied = rootsSSHFiles(environ.List(req.Env).Get("HOME"))
	}
	if spec.Confine != nil {
		err = planConfinement(req, spec.Confine)
	}
	return req, err
}

// remapMark is equal for two directories only if they are the same one.
func remapMark(dir, sandbox string) string {
	var st syscall.Stat_t
	if syscall.Stat(dir, &st) != nil {
		return ""
	}
	return fmt.Sprintf("%d:%d:%s", st.Dev, st.Ino, sandbox)
}

func planConfinement(req *keeper.Request, c *Confinement) (err error) {
	req.Confine, req.Reachable = true, nil
	for _, path := range c.Writable {
		if path, err = resolve(path); err != nil {
			return fmt.Errorf("cannot allow writes: %w; create it first", err)
		}
		req.Writable = append(req.Writable, path)
	}
	tmpdir := environ.List(req.Env).Get("TMPDIR")
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm", tmpdir} {
		if path, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(path) {
			req.Writable = append(req.Writable, path)
		}
	}
	if req.ReadOnly, err = resolveExisting(c.ReadOnly); err != nil {
		return err
	}
	req.Hidden, err = resolveExisting(c.Hidden)
	return err
}

func resolveExisting(dirs []string) (resolved []string, _ error) {
	for _, dir := range dirs {
		path, err := resolve(dir)
		if err == nil {
			resolved = append(resolved, path)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("cannot protect %s: %w", phrase.Quote(dir), err)
		}
	}
	return resolved, nil
}

func resolve(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(abs)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s: %w", phrase.Quote(failure.Path), failure.Err)
	}
	return resolved, err
}
