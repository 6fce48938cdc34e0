package engine

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Read writes one file's bytes to w.
func (e *Engine) Read(ctx context.Context, req api.FileRequest, w io.Writer) (api.Empty, error) {
	verb := "read " + phrase.Quote(string(req.Path))
	if s, err := e.choose(req.Target); err != nil || s.hasLedger() {
		verb = "read" // a query may hold a password
	}
	return reading(ctx, e, verb, req.Target, func(ctx context.Context, s *sandbox) (none api.Empty, err error) {
		var hint string
		if rev, path, ok := strings.Cut(string(req.Path), ":"); ok && req.Qualified {
			if _, err := s.revision(rev); err == nil {
				req.Rev, req.Path = rev, api.Text(path)
			} else if errors.Is(err, api.ErrNotFound) {
				hint = ", and no revision " + phrase.Quote(rev)
			} else {
				return none, err
			}
		}
		if d := s.delegate(); d != nil && req.Rev == "" {
			return none, d.read(ctx, req, w)
		}
		if paths, err := s.anyPaths(req.Cwd, []api.Text{req.Path}); err == nil && inContainer(paths[0]) {
			return none, s.readInContainer(ctx, req.Rev, paths[0], w)
		}
		at, err := s.filesAt(ctx, req.Rev)
		if err != nil {
			return none, err
		}
		_, file, err := s.findFile(at.tree, req)
		if err != nil {
			return none, err
		}
		if !file.Exists() {
			return none, api.Errorf(api.ErrNotFound, "there is no such file%s", hint)
		}
		needOnly(ctx, file)
		_, err = io.CopyBuffer(w, s.trees.Open(file), make([]byte, snapshot.BlockSize))
		return none, err
	})
}

// findFile returns the path, with symlinks followed, and the entry of the
// regular file that req names. The entry is absent if there is none.
func (s *sandbox) findFile(tree snapshot.Entry, req api.FileRequest) (path string, file snapshot.Entry, err error) {
	if path, err = s.treePath(req.Cwd, req.Path); err != nil {
		return "", file, err
	}
	if path, err = s.follow(tree, path); err != nil {
		return "", file, err
	}
	file, err = s.trees.Find(tree, path)
	if err == nil && file.Exists() && file.Type != snapshot.TypeFile {
		err = api.Errorf(api.ErrFailed, "it is not a regular file")
	}
	return path, file, err
}

// readInContainer copies a file that has changed in a container, at some time, to w.
func (s *sandbox) readInContainer(ctx context.Context, rev, at string, w io.Writer) error {
	present, err := s.containersAt(ctx, "")
	then := present
	if err == nil && rev != "" {
		then, err = s.containersAt(ctx, rev)
	}
	if err != nil {
		return err
	}
	for _, state := range present {
		l, err := container.Align(s.trees, layerAt(then, state), state.Now)
		if err != nil {
			return err
		}
		if file, err := s.trees.Find(l[0].Files, at[1:]); err != nil {
			return err
		} else if file.Type == snapshot.TypeFile {
			_, err = io.CopyBuffer(w, s.trees.Open(file), make([]byte, snapshot.BlockSize))
			return err
		}
	}
	return errUnchangedInContainers(at)
}
