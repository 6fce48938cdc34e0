package strategy_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/strategy"
)

// A runner that keeps to the nine methods can change strategy by its name alone.
func ExampleStrategy() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	project := filepath.Join(dir, "shop")
	check(os.Mkdir(project, 0o755))
	store, err := snapfs.Open(filepath.Join(dir, "store"), snapfs.Options{})
	check(err)
	defer store.Close()

	isolation := store.Strategy(strategy.CopyOnWrite)
	ref, err := isolation.Create(ctx, "shop", project)
	check(err)

	_, err = isolation.Write(ctx, ref, "README", []byte("Sells things.\n"))
	check(err)
	saved, err := isolation.Checkpoint(ctx, ref)
	check(err)
	_, err = isolation.Write(ctx, ref, "mistake", []byte("oops\n"))
	check(err)
	check(isolation.RestoreCheckpoint(ctx, ref, saved))

	committed, err := isolation.Commit(ctx, ref)
	check(err)
	for _, change := range committed.Changes {
		fmt.Println(change.Status, change.Path)
	}
	check(isolation.Cleanup(ctx, ref))
	// Output: added README
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
