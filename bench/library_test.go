package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

type fixture struct {
	store   *snapfs.Store
	sandbox *snapfs.Sandbox
	*editor
}

// onSizes benchmarks call on projects of two sizes, each time after an untimed change.
func onSizes(b *testing.B, change func(*editor) error, call func(*testing.B, fixture) error) {
	testenv.FUSE(b)
	for _, files := range []int{1000, 10_000} {
		b.Run(fmt.Sprint("files=", files), func(b *testing.B) {
			source, config := b.TempDir(), filepath.Join(b.TempDir(), "config.toml")
			must(b, generate(b.Context(), source, files, 8<<10))
			must(b, os.WriteFile(config, nil, 0o600))
			p, err := survey(source, Whole)
			must(b, err)
			store, err := snapfs.Open(filepath.Join(b.TempDir(), "store"), snapfs.Options{Config: config})
			must(b, err)
			defer func() { must(b, store.Close()) }()
			sandbox, err := store.CreateSandbox(b.Context(), "bench", source, strategy.Snapshot, snapfs.CreateOptions{})
			must(b, err)
			f := fixture{store, sandbox, newEditor(sandbox.Path(), p)}
			settle(source)
			b.ReportAllocs()
			for b.Loop() {
				if change != nil {
					b.StopTimer()
					must(b, change(f.editor))
					b.StartTimer()
				}
				must(b, call(b, f))
			}
			must(b, store.Check(b.Context(), false))
		})
	}
}

func BenchmarkCheckpoint(b *testing.B) {
	onSizes(b, (*editor).edit, func(b *testing.B, f fixture) error {
		_, err := f.sandbox.Checkpoint(b.Context(), snapfs.CheckpointOptions{})
		return err
	})
}

func BenchmarkRestore(b *testing.B) {
	onSizes(b, (*editor).spoil, func(b *testing.B, f fixture) error {
		_, err := f.sandbox.Restore(b.Context(), "0", snapfs.RestoreOptions{})
		return err
	})
}

func BenchmarkDiff(b *testing.B) {
	editTheSame := func(e *editor) error { return newEditor(e.dir, e.project).edit() }
	onSizes(b, editTheSame, func(b *testing.B, f fixture) error {
		_, err := f.sandbox.Diff(b.Context(), snapfs.DiffOptions{})
		return err
	})
}

func BenchmarkForkAndRemove(b *testing.B) {
	onSizes(b, nil, func(b *testing.B, f fixture) error {
		fork, err := f.sandbox.Fork(b.Context(), "fork", snapfs.ForkOptions{})
		if err != nil {
			return err
		}
		return fork.Remove(b.Context(), snapfs.RemoveOptions{Force: true})
	})
}

func BenchmarkCreateAgainAndRemove(b *testing.B) {
	onSizes(b, nil, func(b *testing.B, f fixture) error {
		again, err := f.store.CreateSandbox(b.Context(), "again", f.project.dir, strategy.Snapshot, snapfs.CreateOptions{})
		if err != nil {
			return err
		}
		return again.Remove(b.Context(), snapfs.RemoveOptions{Force: true})
	})
}

func BenchmarkRun(b *testing.B) {
	onSizes(b, nil, func(b *testing.B, f fixture) error {
		_, err := f.sandbox.Run(b.Context(), []string{"true"}, snapfs.RunOptions{})
		return err
	})
}
