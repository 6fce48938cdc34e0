package snapfs_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
	"github.com/snapfs-go/snapfs/strategy/strategytest"
)

func TestStrategiesPassTheSuite(t *testing.T) {
	testenv.FUSE(t)
	settings := fmt.Sprintf("[sandbox.custom_strategies.example]\nmodule = %q\nclass = %q\n", must(filepath.Abs("examples/plugin/copydir.py")), "CopyDirectory")
	for _, name := range []string{
		strategy.Snapshot, strategy.CopyOnWrite, strategy.FilesystemCopy, strategy.Overlay, strategy.GitWorktree, strategy.None, "example",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var options []strategytest.Option
			switch name {
			case strategy.None:
				options = append(options, strategytest.NoIsolation())
			case strategy.Overlay:
				testenv.Program(t, "fuse-overlayfs", "fuse-overlayfs")
			case "example":
				testenv.Program(t, "python3", "python3")
			}
			strategytest.Run(t, func(t *testing.T) strategy.Strategy { return openStore(t, settings).Strategy(name) }, options...)
		})
	}
}

// keyValue is a strategy whose one sandbox is no directory.
type keyValue struct {
	source, present map[string]string
	saved           []map[string]string
}

func (k *keyValue) Create(_ context.Context, id, source string) (strategy.SandboxRef, error) {
	k.present = maps.Clone(k.source)
	return strategy.SandboxRef{ID: "only", ResourceID: id, Source: source}, nil
}

func (k *keyValue) Read(_ context.Context, _ strategy.SandboxRef, key string) ([]byte, error) {
	if key == "panic" {
		panic("a fault in the strategy")
	}
	value, ok := k.present[key]
	if !ok {
		return nil, fmt.Errorf("key %s: %w", key, strategy.ErrNotFound)
	}
	return []byte(value), nil
}

func (k *keyValue) Write(_ context.Context, _ strategy.SandboxRef, key string, value []byte) (strategy.Change, error) {
	k.present[key] = string(value)
	return strategy.Change{Status: strategy.Modified, Path: key}, nil
}

func (k *keyValue) Diff(context.Context, strategy.SandboxRef) (view strategy.DiffView, _ error) {
	for key, value := range k.present {
		if k.source[key] != value {
			view.Changes = append(view.Changes, strategy.Change{Status: strategy.Modified, Path: key})
		}
	}
	return view, nil
}

func (k *keyValue) Commit(ctx context.Context, ref strategy.SandboxRef) (strategy.DiffView, error) {
	defer maps.Copy(k.source, k.present)
	return k.Diff(ctx, ref)
}

func (k *keyValue) Rollback(context.Context, strategy.SandboxRef) error {
	k.present = maps.Clone(k.source)
	return nil
}

func (k *keyValue) Checkpoint(context.Context, strategy.SandboxRef) (string, error) {
	k.saved = append(k.saved, maps.Clone(k.present))
	return strings.Repeat("i", len(k.saved)), nil
}

func (k *keyValue) RestoreCheckpoint(_ context.Context, _ strategy.SandboxRef, id string) error {
	k.present = maps.Clone(k.saved[len(id)-1])
	return nil
}

func (k *keyValue) Cleanup(context.Context, strategy.SandboxRef) error {
	k.present = nil
	return nil
}

func TestRegisteredStrategy(t *testing.T) {
	ctx, name := t.Context(), "kv-"+strings.ToLower(rand.Text())
	impl := &keyValue{source: map[string]string{"k": "0"}}
	expect(t, strategy.Register(name, impl), nil)
	expect(t, errors.Is(strategy.Register(name, impl), strategy.ErrExists), true)
	expect(t, errors.Is(strategy.Register(strategy.None, impl), strategy.ErrExists), true)
	expect(t, errors.Is(strategy.Register("../x", impl), strategy.ErrInvalid), true)
	expect(t, errors.Is(strategy.Register("empty", nil), strategy.ErrInvalid), true)

	store := openStore(t, fmt.Sprintf("[resource_types.cache]\ninherits = \"database\"\nsandbox_strategy = %q\n", name))
	box := must(store.CreateSandbox(ctx, "r", "kv://user:secret@host?db=1&password=secret", "", snapfs.CreateOptions{Type: "cache"}))
	expect(t, [3]string{box.Name(), box.Ref().ResourceID, box.Ref().Source}, [3]string{"kv", "r", "kv://user@host?db=1"})

	must(box.Write(ctx, "k", []byte("1")))
	one := must(box.Checkpoint(ctx, snapfs.CheckpointOptions{}))
	expect(t, listed(must(box.Diff(ctx, snapfs.DiffOptions{Of: one.Rev()})).Changes), "modified k")

	// The second edit looks like the first in a diff, and must be saved all the same.
	must(box.Write(ctx, "k", []byte("2")))
	restored := must(box.Restore(ctx, one.Rev(), snapfs.RestoreOptions{}))
	expect(t, string(must(box.Read(ctx, "k"))), "1")
	must(box.Restore(ctx, fmt.Sprint(restored.Number-1), snapfs.RestoreOptions{}))
	expect(t, string(must(box.Read(ctx, "k"))), "2")

	expect(t, failure(box.Read(ctx, "panic")) != nil, true)
	expect(t, errors.Is(failure(box.Read(ctx, "other")), snapfs.ErrNotFound), true)
	expect(t, errors.Is(failure(box.Undo(ctx, one.Rev())), snapfs.ErrUnsupported), true)
	expect(t, errors.Is(box.Remove(ctx, snapfs.RemoveOptions{}), snapfs.ErrNeedsForce), true)

	expect(t, listed(must(box.Commit(ctx, snapfs.CommitOptions{})).Changes), "modified k")
	expect(t, impl.source["k"], "2")
	expect(t, box.Remove(ctx, snapfs.RemoveOptions{}), nil)
	expect(t, impl.present, nil)
}
