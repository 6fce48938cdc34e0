package snapfs

import (
	"context"
	"errors"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

// Strategy returns a built-in or custom strategy, by name, behind the nine
// methods. Its sandboxes are this store's, so [Store.Sandbox] and the command
// line reach them too, by their IDs. An unknown name is reported by Create.
//
// The nine methods have no way to ask for force, so under the strategy none
// Rollback and RestoreCheckpoint do rewind the user's real files.
func (s *Store) Strategy(name string) strategy.Strategy { return named{s, name} }

type named struct {
	store *Store
	name  string
}

func (n named) sandbox(ref strategy.SandboxRef) *Sandbox {
	return n.store.newSandbox(api.Sandbox{ID: ref.ID})
}

func (n named) Create(ctx context.Context, resourceID, source string) (strategy.SandboxRef, error) {
	s, err := n.store.CreateSandbox(ctx, resourceID, source, n.name, CreateOptions{})
	if err != nil {
		return strategy.SandboxRef{}, err
	}
	return s.Ref(), nil
}

func (n named) Read(ctx context.Context, ref strategy.SandboxRef, path string) ([]byte, error) {
	return n.sandbox(ref).Read(ctx, path)
}

func (n named) Write(ctx context.Context, ref strategy.SandboxRef, path string, content []byte) (strategy.Change, error) {
	return n.sandbox(ref).Write(ctx, path, content)
}

func (n named) Diff(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	return n.sandbox(ref).Diff(ctx, DiffOptions{})
}

func (n named) Commit(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	out, err := n.sandbox(ref).Commit(ctx, CommitOptions{})
	return strategy.DiffView{Changes: out.Changes}, err
}

func (n named) Rollback(ctx context.Context, ref strategy.SandboxRef) error {
	return n.RestoreCheckpoint(ctx, ref, Base)
}

func (n named) Checkpoint(ctx context.Context, ref strategy.SandboxRef) (string, error) {
	c, err := n.sandbox(ref).Checkpoint(ctx, CheckpointOptions{})
	if err != nil {
		return "", err
	}
	return c.Rev(), nil
}

func (n named) RestoreCheckpoint(ctx context.Context, ref strategy.SandboxRef, id string) error {
	_, err := n.sandbox(ref).Restore(ctx, id, RestoreOptions{Force: true})
	return err
}

func (n named) Cleanup(ctx context.Context, ref strategy.SandboxRef) error {
	if err := n.sandbox(ref).Remove(ctx, RemoveOptions{Force: true}); !errors.Is(err, ErrNotFound) {
		return err
	}
	return nil
}
