package engine

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Write replaces one file, or makes it and its directories, with what r yields.
// It reads r before it locks the sandbox, since r may be a pipe from a step there.
func (e *Engine) Write(ctx context.Context, req api.FileRequest, r io.Reader) (api.Change, error) {
	return reading(ctx, e, "write", req.Target, func(ctx context.Context, s *sandbox) (change api.Change, err error) {
		if s.work.Can().SelfManaged {
			return writeByStrategy(ctx, s, req, r)
		}
		if _, err := s.paths.one(req.Cwd, req.Path); err != nil {
			return change, err
		}
		if strings.HasSuffix(string(req.Path), "/") {
			return change, api.Errorf(api.ErrInvalid, "%s names a directory, not a file", phrase.Quote(string(req.Path)))
		}
		content, err := s.quota.WriteFile(r)
		if err != nil {
			return change, err
		}
		if err := s.lockForChange(ctx); err != nil {
			return change, err
		}
		defer s.unlock()
		defer s.containers.Settle(ctx)
		err = s.work.Replace(ctx, func(present snapshot.Entry) (record.Transition, error) {
			path, file, err := s.paths.file(present, req)
			if err != nil {
				return record.Transition{}, fmt.Errorf("%s: %w", phrase.Quote(string(req.Path)), err)
			}
			change = api.Change{Status: string(changeset.Added), Location: api.InWorkspace}
			change.SetPaths(path, "")
			if file.Exists() {
				change.Status = string(changeset.Modified)
			}
			tree, err := withFile(s.rec, present, path, file, content)
			return record.Transition{Before: s.rec.Head(), After: s.rec.Head(), Tree: tree}, err
		})
		return change, err
	})
}

func writeByStrategy(ctx context.Context, s *sandbox, req api.FileRequest, r io.Reader) (none api.Change, err error) {
	content, err := s.work.Delegate().ReadContent(r)
	if err != nil {
		return none, err
	}
	if err := s.lockForChange(ctx); err != nil {
		return none, err
	}
	defer s.unlock()
	path, err := pathForStrategy(s, req)
	if err != nil {
		return none, err
	}
	return s.work.Delegate().Write(ctx, path, content)
}

// withFile returns tree with content in the file at path, which may be absent.
func withFile(rec *record.Handle, tree snapshot.Entry, path string, file, content snapshot.Entry) (snapshot.Entry, error) {
	now, edits, links := snapshot.TimeOf(time.Now()), map[string]snapshot.Entry{}, []string{path}
	fresh := func(t snapshot.Type, perm uint32) snapshot.Entry {
		return snapshot.Entry{Type: t, Perm: perm, UID: uint32(os.Geteuid()), GID: uint32(os.Getegid()), Ino: rec.NewIno()}
	}
	if file.Exists() {
		file.Ino = rec.NewIno()
	} else {
		file = fresh(snapshot.TypeFile, 0o644)
		// The missing directories are made, and the first that exists gets a new time.
		for dir, found := path, false; !found; {
			dir, _ = snapshot.Split(dir)
			e, err := rec.Trees.Find(tree, dir)
			if err != nil {
				return tree, err
			}
			found = e.Exists()
			if !found {
				e = fresh(snapshot.TypeDir, 0o755)
			}
			e.Mtime, e.Ctime = now, now
			edits[dir] = e
		}
	}
	if file.Link != 0 {
		all, err := rec.Trees.Links(tree)
		if err != nil {
			return tree, err
		}
		links = all[file.Link]
	}
	file.Size, file.Content, file.Blocks, file.Mtime, file.Ctime = content.Size, content.Content, content.Blocks, now, now
	for _, name := range links {
		edits[name] = file
	}
	return rec.Trees.Edit(tree, edits)
}
