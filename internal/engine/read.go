package engine

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/snapfs-go/snapfs/internal/engine/containers"
	"github.com/snapfs-go/snapfs/internal/engine/gc"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Read writes one file's bytes to w.
func (e *Engine) Read(ctx context.Context, req api.FileRequest, w io.Writer) (api.Empty, error) {
	verb := "read " + phrase.Quote(string(req.Path))
	if s, err := e.sandboxes.choose(req.Target); err != nil || s.work.Can().Ledger {
		verb = "read" // a query may hold a password
	}
	return streaming(ctx, e, verb, req.Target, func(ctx context.Context, s *sandbox, pin *gc.Pin) (none api.Empty, err error) {
		// REV:PATH is a plain path if there is no such revision.
		var hint string
		if rev, path, ok := strings.Cut(string(req.Path), ":"); ok && req.Qualified {
			switch _, err := s.history.Revision(rev); {
			case err == nil:
				req.Rev, req.Path = rev, api.Text(path)
			case errors.Is(err, api.ErrNotFound):
				hint = ", and no revision " + phrase.Quote(rev)
			default:
				return none, err
			}
		}
		if s.work.Can().SelfManaged && req.Rev == "" {
			return none, readByStrategy(ctx, s, req, w)
		}
		if paths, err := s.paths.allOrInContainers(req.Cwd, []api.Text{req.Path}); err == nil && containers.IsInside(paths[0]) {
			return none, readInContainer(ctx, s, req.Rev, paths[0], w)
		}
		tree, err := s.filesAt(ctx, req.Rev)
		if err != nil {
			return none, err
		}
		_, file, err := s.paths.file(tree, req)
		if err != nil {
			return none, err
		}
		if !file.Exists() {
			return none, api.Errorf(api.ErrNotFound, "there is no such file%s", hint)
		}
		pin.Narrow(file)
		_, err = io.CopyBuffer(w, s.rec.Trees.Open(file), make([]byte, snapshot.BlockSize))
		return none, err
	})
}

func readByStrategy(ctx context.Context, s *sandbox, req api.FileRequest, w io.Writer) error {
	path, err := pathForStrategy(s, req)
	if err != nil {
		return err
	}
	content, err := s.work.Delegate().Read(ctx, path)
	if err != nil {
		return err
	}
	_, err = w.Write(content)
	return err
}

// pathForStrategy turns a user's path into a self-managing strategy's. If the
// sandbox is not a directory it is not a path, and passes as it is.
func pathForStrategy(s *sandbox, req api.FileRequest) (string, error) {
	if s.work.Can().Ledger {
		return string(req.Path), nil
	}
	path, err := s.paths.one(req.Cwd, req.Path)
	if err != nil {
		return "", err
	}
	tree, err := s.work.Save(s.e.life)
	if err != nil {
		return "", err
	}
	// Symlinks that lead out are refused here, so that no strategy has to be trusted with it.
	_, err = s.paths.follow(tree, path)
	return path, err
}

func readInContainer(ctx context.Context, s *sandbox, rev, path string, w io.Writer) error {
	present, err := s.containersAt(ctx, "")
	if err != nil {
		return err
	}
	then := present
	if rev != "" {
		if then, err = s.containersAt(ctx, rev); err != nil {
			return err
		}
	}
	return containers.ReadFile(w, s.rec.Trees, then, present, path)
}
