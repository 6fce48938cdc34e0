package snapfs_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/strategy"
)

// A runner opens a store, makes a sandbox of a project, runs a tool in it and
// commits the result.
//
// The examples use the strategy copy_on_write and RunOptions.NoRemap, which need
// neither FUSE nor namespaces. Where FUSE works, strategy.Snapshot is faster.
// They call check, which panics on an error, in place of error handling.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	project := filepath.Join(dir, "shop")
	check(os.Mkdir(project, 0o755))

	store, err := snapfs.Open(filepath.Join(dir, "store"), snapfs.Options{})
	check(err)
	defer store.Close()

	sandbox, err := store.CreateSandbox(ctx, "shop", project, strategy.CopyOnWrite, snapfs.CreateOptions{})
	check(err)
	_, err = sandbox.Run(ctx, []string{"sh", "-c", "echo Sells things. >README"}, snapfs.RunOptions{NoRemap: true})
	check(err)

	_, err = os.Stat(filepath.Join(project, "README"))
	fmt.Println("in the project before the commit:", err == nil)
	_, err = sandbox.Commit(ctx, snapfs.CommitOptions{})
	check(err)
	_, err = os.Stat(filepath.Join(project, "README"))
	fmt.Println("in the project after it:", err == nil)
	// Output:
	// in the project before the commit: false
	// in the project after it: true
}

// A command that fails is no error. It leaves a step like any other.
func ExampleSandbox_Run() {
	ctx := context.Background()
	sandbox, cleanup := openShop() // The project holds prices.py.
	defer cleanup()

	command := []string{"sh", "-c", "cat prices.py; rm prices.py; exit 3"}
	result, err := sandbox.Run(ctx, command, snapfs.RunOptions{Stdout: os.Stdout, NoRemap: true})
	check(err)

	fmt.Println("step", result.Checkpoint.Number, "exited", result.ExitCode)
	for _, change := range result.Changes {
		fmt.Println(change.Status, change.Path)
	}
	// Output:
	// price = 1
	// step 1 exited 3
	// deleted prices.py
}

func ExampleSandbox_Step() {
	ctx := context.Background()
	sandbox, cleanup := openShop()
	defer cleanup()

	edit := func(_ context.Context, dir string) error {
		return os.WriteFile(filepath.Join(dir, "README"), []byte("Sells things.\n"), 0o644)
	}
	result, err := sandbox.Step(ctx, snapfs.StepOptions{Tool: "edit"}, edit)
	check(err)

	for _, change := range result.Changes {
		fmt.Println(result.Checkpoint.Step.Tool, change.Status, change.Path)
	}
	// Output: edit added README
}

func ExampleSandbox_Diff() {
	ctx := context.Background()
	sandbox, cleanup := openShop() // The project holds prices.py.
	defer cleanup()
	shell(sandbox, "echo 'tax = 0.2' >>prices.py")
	shell(sandbox, "echo Sells things. >README")

	uncommitted, err := sandbox.Diff(ctx, snapfs.DiffOptions{})
	check(err)
	for _, change := range uncommitted.Changes {
		fmt.Println("uncommitted:", change.Status, change.Path)
	}

	first, err := sandbox.Diff(ctx, snapfs.DiffOptions{Of: "1"})
	check(err)
	for _, change := range first.Changes {
		fmt.Println("step 1:", change.Status, change.Path)
	}
	// Output:
	// uncommitted: added README
	// uncommitted: modified prices.py
	// step 1: modified prices.py
}

// A restore adds to the history, so it can be taken back too.
func ExampleSandbox_Restore() {
	ctx := context.Background()
	sandbox, cleanup := openShop() // The project holds prices.py.
	defer cleanup()

	_, err := sandbox.Checkpoint(ctx, snapfs.CheckpointOptions{Tags: []string{"before"}})
	check(err)
	shell(sandbox, "rm prices.py")
	_, err = sandbox.Restore(ctx, "before", snapfs.RestoreOptions{})
	check(err)

	content, err := sandbox.Read(ctx, "prices.py")
	check(err)
	fmt.Print(string(content))
	history, err := sandbox.Log(ctx)
	check(err)
	for _, checkpoint := range history {
		fmt.Println(checkpoint.Number, checkpoint.Kind)
	}
	// Output:
	// price = 1
	// 0 create
	// 1 manual
	// 2 step
	// 3 restore
}

// Undo takes back the first of two steps and keeps the second.
func ExampleSandbox_Undo() {
	ctx := context.Background()
	sandbox, cleanup := openShop() // The project holds prices.py.
	defer cleanup()
	mistake := shell(sandbox, "rm prices.py")
	shell(sandbox, "echo Sells things. >README")

	_, err := sandbox.Undo(ctx, mistake.Checkpoint.Rev())
	check(err)

	shell(sandbox, "cat prices.py README")
	// Output:
	// price = 1
	// Sells things.
}

// A commit that conflicts changes nothing. Update brings the conflict into the
// sandbox, where it is resolved.
func ExampleSandbox_Commit() {
	ctx := context.Background()
	sandbox, cleanup := openShop() // The project holds prices.py.
	defer cleanup()
	realFile := filepath.Join(sandbox.Ref().Source, "prices.py")
	shell(sandbox, "echo 'price = 2' >prices.py")
	check(os.WriteFile(realFile, []byte("price = 30\n"), 0o644))

	_, err := sandbox.Commit(ctx, snapfs.CommitOptions{})
	if errors.Is(err, snapfs.ErrConflict) {
		fmt.Println("conflict in", snapfs.Conflicts(err)[0].Path)
	}

	_, err = sandbox.Update(ctx)
	check(err)
	_, err = sandbox.Write(ctx, "prices.py", []byte("price = 5\n"))
	check(err)
	_, err = sandbox.Commit(ctx, snapfs.CommitOptions{})
	check(err)

	content, err := os.ReadFile(realFile)
	check(err)
	fmt.Print(string(content))
	// Output:
	// conflict in prices.py
	// price = 5
}

// A fork starts with the sandbox's files, and then goes its own way.
func ExampleSandbox_Fork() {
	ctx := context.Background()
	sandbox, cleanup := openShop()
	defer cleanup()
	shell(sandbox, "echo prepared >notes")

	fork, err := sandbox.Fork(ctx, "attempt", snapfs.ForkOptions{})
	check(err)
	shell(fork, "echo tried >>notes")

	for _, each := range []*snapfs.Sandbox{sandbox, fork} {
		content, err := each.Read(ctx, "notes")
		check(err)
		fmt.Printf("%s: %q\n", each.Name(), content)
	}
	// Output:
	// shop: "prepared\n"
	// attempt: "prepared\ntried\n"
}

// openShop makes a temporary store, and in it a sandbox of a project that holds
// prices.py. cleanup removes all three.
func openShop() (sandbox *snapfs.Sandbox, cleanup func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	project := filepath.Join(dir, "shop")
	check(os.Mkdir(project, 0o755))
	check(os.WriteFile(filepath.Join(project, "prices.py"), []byte("price = 1\n"), 0o644))

	store, err := snapfs.Open(filepath.Join(dir, "store"), snapfs.Options{})
	check(err)
	sandbox, err = store.CreateSandbox(context.Background(), "shop", project, strategy.CopyOnWrite, snapfs.CreateOptions{})
	check(err)
	return sandbox, func() {
		check(store.Close())
		check(os.RemoveAll(dir))
	}
}

// shell runs a script in the sandbox as one step, and prints its output.
func shell(sandbox *snapfs.Sandbox, script string) snapfs.Result {
	opts := snapfs.RunOptions{Stdout: os.Stdout, Stderr: os.Stdout, NoRemap: true}
	result, err := sandbox.Run(context.Background(), []string{"sh", "-c", script}, opts)
	check(err)
	return result
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
