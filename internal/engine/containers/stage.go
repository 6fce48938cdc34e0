package containers

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A devcontainer's files speak of the project's name and of the directories around
// it. So the devcontainer program gets the sandbox as a link that has the source's
// name, and lies as deep in a directory of its own, the stage, as the source lies
// below the root. Each path in the stage then stands for one around the source.
// Binds go through the link too, so that they follow a sandbox that is mounted elsewhere.

const (
	stageSuffix = ".stage"
	// maxSymlinks is Linux's limit on the links in one path.
	maxSymlinks = 40
)

func (s *Set) stage() string { return s.engines.path(shortHash(s.file()) + stageSuffix) }

// origin is the source's path, or a made-up one for a sandbox that has no source.
func (s *Set) origin() string {
	if source := s.rec.Source(); filepath.IsAbs(source) && source != "/" {
		return source
	}
	return "/snapfs/" + s.rec.Name
}

func (s *Set) link() string {
	above := strings.Repeat("_/", strings.Count(s.origin(), "/")-1)
	// These would end a path in the text of a mount.
	name := strings.NewReplacer(":", "-", ",", "-", `"`, "-").Replace(filepath.Base(s.origin()))
	return filepath.Join(s.stage(), above, name)
}

// pointLink makes the link lead to the sandbox.
func (s *Set) pointLink() error {
	link := s.link()
	if target, _ := os.Readlink(link); target == s.rec.Path() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(link), 0o700); err != nil {
		return err
	}
	if err := os.Remove(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Symlink(s.rec.Path(), link)
}

// hostPaths tells where paths of the host lead, without entering the sandbox's mount.
type hostPaths struct {
	s *Set
	// tree is the sandbox's present one.
	tree snapshot.Entry
}

func (s *Set) hostPaths(ctx context.Context) (hostPaths, error) {
	tree, err := s.ws.Save(ctx)
	return hostPaths{s, tree}, err
}

// follow resolves the symlinks of a path, as the engine will. With redirect, the
// sandbox stands in the source's place, and the result is a path of the sandbox
// where it would have been one of the source.
func (h hostPaths) follow(path string, redirect bool) (string, error) {
	sandbox, source := h.s.rec.Path(), h.s.rec.Source()
	top := sandbox // The sandbox's relative symlinks start from here.
	if redirect {
		top = h.s.origin()
	}
	done, rest := "/", path
	// These may lie in the source, which must then not be redirected.
	for _, dir := range []string{sandbox, h.s.link()} {
		if rel, ok := abspath.Below(dir, path); ok {
			done, rest = sandbox, rel
		}
	}
	for links := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if redirect && done == sandbox && name == ".." {
			done = top
		}
		done = filepath.Join(done, name)
		if redirect && done == source {
			done = sandbox
		}
		target, err := h.readlink(done)
		if err != nil {
			return "", err
		}
		if target == "" {
			continue
		}
		if links++; links > maxSymlinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		done, rest = filepath.Dir(done), target+"/"+rest
		if filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done, nil
}

// readlink returns "" for what is no symlink, for what only the engine may look
// at, and for what lies in another sandbox, which this process may serve.
func (h hostPaths) readlink(path string) (string, error) {
	if rel, ok := abspath.Below(h.s.rec.Path(), path); ok {
		e, err := h.s.rec.Trees.Find(h.tree, rel)
		return e.Target, err
	}
	for _, other := range h.s.engines.sets() {
		if other.sandbox.Unreadable == nil && other.ws.IsMount() && abspath.Within(path, other.rec.Path()) {
			return "", nil
		}
	}
	target, _ := os.Readlink(path)
	return target, nil
}

// redirect returns what to bind in place of a path, and where below the wanted
// target. Of a directory that holds the source, only the sandbox is bound.
func (h hostPaths) redirect(path string) (source, below string, err error) {
	s, link := h.s, h.s.link()
	path = filepath.Clean(path)
	if abspath.Within(path, s.stage()) && !abspath.Within(path, link) {
		rel, err := filepath.Rel(link, path)
		if err != nil {
			return "", "", err
		}
		path = filepath.Join(s.origin(), rel)
	}
	real, err := h.follow(path, true)
	if err != nil {
		return "", "", err
	}
	if rel, ok := abspath.Below(s.rec.Path(), real); ok {
		return filepath.Join(link, rel), "", nil
	}
	if rel, ok := abspath.Below(real, s.origin()); ok {
		return link, filepath.Join(filepath.Dir(rel), filepath.Base(link)), nil
	}
	if abspath.Within(path, link) || abspath.Within(path, s.origin()) {
		return real, "", nil // A symlink of the project leads out of it.
	}
	return path, "", nil
}

// refuseEscape fails if a service's mount can write to the real source, or shows the store or another sandbox.
func (h hostPaths) refuseEscape(service string, m container.Mount) error {
	if m.Source == "" {
		return nil
	}
	if strings.Contains(m.Source, stageSuffix+"/") && !abspath.Within(m.Source, h.s.stage()) {
		return api.Errorf(api.ErrUnsupported, "%s binds %s, which is in a store that has been moved\nA fork gets a new devcontainer.",
			service, phrase.Quote(m.Source))
	}
	real, err := h.follow(m.Source, false)
	if err != nil || abspath.Within(real, h.s.rec.Path()) {
		return err
	}
	reached := h.s.foreign(real)
	if reached == "" && m.Writable && overlap(real, h.s.rec.Source()) {
		reached = "your real files"
	}
	if reached == "" {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "%s binds %s at %s, and so would reach %s\n"+
		"Move or remove that, or change the bind. A devcontainer that has been made keeps its binds; a fork gets a new one.",
		service, phrase.Quote(real), phrase.Quote(m.Target), reached)
}

// foreign names the store or the other sandbox that a directory outside this sandbox holds or lies in, or is "".
func (s *Set) foreign(dir string) string {
	if overlap(dir, s.engines.storeDir) {
		return "the store"
	}
	for _, other := range s.engines.sets() {
		if other != s && !other.rec.InPlace() && overlap(dir, other.rec.Path()) {
			return "the sandbox " + other.rec.Name
		}
	}
	return ""
}

func overlap(a, b string) bool { return abspath.Within(a, b) || abspath.Within(b, a) }
