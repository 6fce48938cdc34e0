package snapfs_test

import (
	"testing"
	"time"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestCollectUpgradesAndFollowsTheSettings(t *testing.T) {
	ctx, source, dir, config := t.Context(), t.TempDir(), t.TempDir(), t.TempDir()
	disktest.Write(t, dir, "format=snapfs store 1\n")
	disktest.Write(t, config, "c.toml=")
	store := must(snapfs.Open(dir, snapfs.Options{Config: config + "/c.toml"}))
	defer store.Close()
	box := must(store.CreateSandbox(ctx, "res-1", source, "none", snapfs.CreateOptions{}))
	for _, content := range []string{"f=old", "f=new"} {
		disktest.Write(t, source, content)
		must(box.Checkpoint(ctx, snapfs.CheckpointOptions{}))
	}
	kept := must(store.Collect(ctx, snapfs.CollectOptions{OlderThan: new(time.Hour)}))
	expect(t, [2]int{kept.Format, kept.Pruned}, [2]int{1, 0})

	disktest.Write(t, config, "c.toml=[history]\nkeep = '1ns'")
	moved := must(store.Collect(ctx, snapfs.CollectOptions{Upgrade: true}))
	expect(t, [2]int{moved.Format, moved.Pruned}, [2]int{2, 1})
}
