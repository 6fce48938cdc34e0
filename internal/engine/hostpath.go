package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// maxSymlinks is Linux's limit on the links in one path.
const maxSymlinks = 40

// hostPath makes a user's path absolute and resolves its symlinks. Its end may
// be missing. It does not look into the engine's own mounts: if the path leads
// into one, that sandbox is returned too.
func (r *registry) hostPath(cwd, arg api.Text) (path string, mount *sandbox, err error) {
	path = string(arg)
	if !filepath.IsAbs(path) {
		if !filepath.IsAbs(string(cwd)) || path == "" {
			return "", nil, api.Errorf(api.ErrInvalid, "%s is not an absolute path", phrase.Quote(path))
		}
		path = string(cwd) + "/" + path
	}
	mounts := map[string]*sandbox{}
	for _, s := range r.withTrials() {
		if s.work.IsMounted() {
			mounts[s.rec.Path()] = s
		}
	}
	if path, err = resolve(path, func(dir string) bool { return mounts[dir] != nil }); err != nil {
		return "", nil, err
	}
	for dir, s := range mounts {
		if abspath.Within(path, dir) {
			mount = s
		}
	}
	return path, mount, nil
}

// realPath is hostPath for a path that must be absolute.
func (r *registry) realPath(path string) (string, error) {
	path, _, err := r.hostPath("", api.Text(path))
	return path, err
}

// wantedDir resolves the directory that a user chose for a sandbox of source.
// It is "" if they chose none.
func (r *registry) wantedDir(cwd, dir api.Text, source string) (string, error) {
	if dir == "" {
		return "", nil
	}
	path, _, err := r.hostPath(cwd, dir)
	if err != nil {
		return "", err
	}
	if abspath.Within(source, path) {
		return "", api.Errorf(api.ErrInvalid, "a sandbox at %s would hide its own source\n"+
			"Choose another directory; \"snapfs run\" shows a command the sandbox at the source's path.", phrase.Quote(path))
	}
	if rel, ok := abspath.Below(r.store, path); ok && filepath.Dir(rel) != mountsDir {
		return "", api.Errorf(api.ErrInvalid, "%s lies in the store\nChoose another directory, or none.", phrase.Quote(path))
	}
	return path, nil
}

// resolve follows the symlinks of an absolute path, except at and below the
// directories for which closed is true.
func resolve(path string, closed func(dir string) bool) (string, error) {
	done, rest, links := "/", path, 0
	closedAt := "" // the closed directory that holds done
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		done = filepath.Join(done, name)
		if closed(done) {
			closedAt = done
		}
		if abspath.Within(done, closedAt) {
			continue
		}
		target, err := os.Readlink(done)
		if errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return "", err
		}
		links++
		if links > maxSymlinks {
			return "", &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		done, rest = filepath.Dir(done), target+"/"+rest
		if filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done, nil
}
