package snapfs

import (
	"bytes"
	"context"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

// Sandbox is a named, writable view of a source, with its own history. Once it
// is removed its calls fail with [ErrNotFound], even if another takes its name.
type Sandbox struct {
	store  *Store
	target api.Target
	info   atomic.Pointer[api.Sandbox]
}

func (s *Store) newSandbox(info api.Sandbox) *Sandbox {
	sandbox := &Sandbox{store: s, target: api.Target{Sandbox: info.ID}}
	sandbox.info.Store(&info)
	return sandbox
}

// Name returns the name by which the store and the command line know it.
func (s *Sandbox) Name() string { return s.info.Load().Name }

// Path returns the directory in which the sandbox stands while it is mounted,
// or "" if it is not a directory.
func (s *Sandbox) Path() string { return string(s.info.Load().Path) }

// Strategy returns the name of its strategy.
func (s *Sandbox) Strategy() string { return s.info.Load().Strategy }

// Ref returns its ID, resource, source and path. The ID serves wherever its name
// does, and is never given to another sandbox.
func (s *Sandbox) Ref() strategy.SandboxRef {
	info := s.info.Load()
	return strategy.SandboxRef{ID: info.ID, ResourceID: info.ResourceID, Source: string(info.Source), Path: string(info.Path)}
}

// Mount brings an unmounted sandbox back, as it was left.
func (s *Sandbox) Mount(ctx context.Context) error {
	info, err := s.store.engine.Mount(ctx, api.MountRequest{Target: s.target})
	if err == nil {
		s.info.Store(&info)
	}
	return err
}

// Unmount saves the sandbox and unmounts it. Nothing is discarded.
func (s *Sandbox) Unmount(ctx context.Context) error {
	_, err := s.store.engine.Unmount(ctx, api.UnmountRequest{Target: s.target})
	return err
}

// ForkOptions adjust a fork.
type ForkOptions struct {
	// At is the revision to start from, by default the present state.
	At string
	// Dir is where the fork stands, by default in the store.
	Dir string
}

// Fork makes a new sandbox of the same source from a state of this one.
func (s *Sandbox) Fork(ctx context.Context, name string, opts ForkOptions) (*Sandbox, error) {
	target := api.Target{Sandbox: s.target.Sandbox, Cwd: workingDir()}
	return s.store.handle(s.store.engine.Fork(ctx, api.ForkRequest{Target: target, Name: name, At: opts.At, Dir: api.Text(opts.Dir)}))
}

// RemoveOptions adjust a removal.
type RemoveOptions struct {
	// Force discards uncommitted changes, which are otherwise [ErrNeedsForce].
	Force bool
}

// Remove deletes the sandbox with its history. The source is not touched.
func (s *Sandbox) Remove(ctx context.Context, opts RemoveOptions) error {
	_, err := s.store.engine.Remove(ctx, api.RemoveRequest{Target: s.target, Force: opts.Force})
	return err
}

// Read returns a file's present content, or a query's rows as JSON. It cannot
// leave the sandbox, by ".." or by a symlink, and needs no mount.
func (s *Sandbox) Read(ctx context.Context, path string) ([]byte, error) {
	return s.ReadAt(ctx, "", path)
}

// ReadAt is Read at a revision.
func (s *Sandbox) ReadAt(ctx context.Context, rev, path string) ([]byte, error) {
	var content bytes.Buffer
	if _, err := s.store.engine.Read(ctx, api.FileRequest{Target: s.target, Rev: rev, Path: api.Text(path)}, &content); err != nil {
		return nil, err
	}
	return content.Bytes(), nil
}

// Write durably replaces a file, making it and its directories if need be. In
// a database, content is a statement to run. It cannot leave the sandbox, and
// adds no checkpoint.
func (s *Sandbox) Write(ctx context.Context, path string, content []byte) (strategy.Change, error) {
	change, err := s.store.engine.Write(ctx, api.FileRequest{Target: s.target, Path: api.Text(path)}, bytes.NewReader(content))
	if err != nil {
		return strategy.Change{}, err
	}
	return changeOf(change), nil
}
