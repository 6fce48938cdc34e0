package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Write replaces one file, or makes it and its directories, with what r yields.
func (e *Engine) Write(ctx context.Context, req api.FileRequest, r io.Reader) (api.Change, error) {
	return reading(ctx, e, "write", req.Target, func(ctx context.Context, s *sandbox) (change api.Change, err error) {
		if d := s.delegate(); d != nil {
			return d.write(ctx, req, r)
		}
		if _, err := s.treePath(req.Cwd, req.Path); err != nil {
			return change, err
		}
		if strings.HasSuffix(string(req.Path), "/") {
			return change, api.Errorf(api.ErrInvalid, "%s names a directory, not a file", phrase.Quote(string(req.Path)))
		}
		// Read before locking: r may be a pipe from a command in this sandbox.
		content, err := s.writeAdmitted(r)
		if err != nil {
			return change, err
		}
		if err := s.begin(ctx); err != nil {
			return change, err
		}
		defer s.unlock()
		err = s.space.replace(ctx, func(present snapshot.Entry) (transition, error) {
			path, file, err := s.findFile(present, req)
			if err != nil {
				return transition{}, fmt.Errorf("%s: %w", phrase.Quote(string(req.Path)), err)
			}
			change = api.Change{Status: string(changeset.Added), Location: api.InWorkspace}
			if change.SetPaths(path, ""); file.Exists() {
				change.Status = string(changeset.Modified)
			}
			tree, err := s.withFile(present, path, file, content)
			return transition{s.head(), s.head(), tree}, err
		})
		return change, err
	})
}

// withFile returns tree with content in the file at path, which may be absent.
func (s *sandbox) withFile(tree snapshot.Entry, path string, file, content snapshot.Entry) (snapshot.Entry, error) {
	now, edits, names := snapshot.TimeOf(time.Now()), map[string]snapshot.Entry{}, []string{path}
	fresh := func(t snapshot.Type, perm uint32) snapshot.Entry {
		return snapshot.Entry{Type: t, Perm: perm, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Ino: s.newIno()}
	}
	if !file.Exists() {
		file = fresh(snapshot.TypeFile, 0o644)
		for dir, found := path, false; !found; {
			dir, _ = snapshot.Split(dir)
			e, err := s.trees.Find(tree, dir)
			if err != nil {
				return tree, err
			}
			if found = e.Exists(); !found {
				e = fresh(snapshot.TypeDir, 0o755)
			}
			e.Mtime, e.Ctime = now, now
			edits[dir] = e
		}
	} else if file.Ino = s.newIno(); file.Link != 0 {
		links, err := s.trees.Links(tree)
		if err != nil {
			return tree, err
		}
		names = links[file.Link]
	}
	file.Size, file.Content, file.Blocks, file.Mtime, file.Ctime = content.Size, content.Content, content.Blocks, now, now
	for _, name := range names {
		edits[name] = file
	}
	return s.trees.Edit(tree, edits)
}
