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

// hostPath makes a user's path absolute and resolves its symlinks. Its end may
// be missing. It does not look into the engine's own mounts: if the path leads
// into one, that sandbox is returned too.
func (e *Engine) hostPath(cwd, arg api.Text) (path string, mount *sandbox, err error) {
	path = string(arg)
	if !filepath.IsAbs(path) {
		if !filepath.IsAbs(string(cwd)) || path == "" {
			return "", nil, api.Errorf(api.ErrInvalid, "%s is not an absolute path", phrase.Quote(path))
		}
		path = string(cwd) + "/" + path
	}
	mounts := map[string]*sandbox{}
	for _, s := range e.all() {
		if s.isMounted() {
			mounts[s.path()] = s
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

// resolve follows the symlinks of an absolute path, except at and below the
// directories for which shut is true.
func resolve(path string, shut func(dir string) bool) (string, error) {
	done, rest, links := "/", path, 0
	shutAt := "" // the shut directory that holds done
	for rest != "" {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		done = filepath.Join(done, name)
		if shut(done) {
			shutAt = done
		}
		if abspath.Within(done, shutAt) {
			continue
		}
		target, err := os.Readlink(done)
		if errors.Is(err, syscall.EINVAL) || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if links++; err == nil && links > maxSymlinks {
			err = &fs.PathError{Op: "resolve", Path: path, Err: syscall.ELOOP}
		}
		if err != nil {
			return "", err
		}
		if done, rest = filepath.Dir(done), target+"/"+rest; filepath.IsAbs(target) {
			done = "/"
		}
	}
	return done, nil
}
