package changeset_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/snapshot"
)

func ExampleDiff() {
	trees, cleanup := openTrees()
	defer cleanup()
	before := treeOf(trees, map[string]string{"prices.py": "price = 1\n", "notes": "Sells things.\n"})
	after := treeOf(trees, map[string]string{"prices.py": "price = 2\n", "README": "Sells things.\n"})

	changes, err := changeset.Diff(context.Background(), trees, before, after, changeset.DiffOptions{})
	check(err)

	for _, change := range changes {
		fmt.Printf("%s %s, old path %q\n", change.Status, change.Path, change.OldPath)
	}
	// Output:
	// renamed README, old path "notes"
	// modified prices.py, old path ""
}

// Each side edited another line, so the merged tree has both edits.
func ExampleMerger_Commit() {
	trees, cleanup := openTrees()
	defer cleanup()
	sides := changeset.Sides{
		Base:    treeOf(trees, map[string]string{"list": "one\ntwo\nthree\n"}),
		Sandbox: treeOf(trees, map[string]string{"list": "ONE\ntwo\nthree\n"}),
		Source:  treeOf(trees, map[string]string{"list": "one\ntwo\nTHREE\n"}),
	}
	var lastIno uint64
	newIno := func() uint64 {
		lastIno++
		return lastIno
	}

	merger := changeset.Merger{Trees: trees, NewIno: newIno, Now: time.Now()}
	outcome, err := merger.Commit(context.Background(), sides, changeset.CommitOptions{})
	check(err)

	file, err := trees.Find(outcome.Tree, "list")
	check(err)
	content, err := trees.ReadFile(file)
	check(err)
	fmt.Println("conflicts:", len(outcome.Conflicts))
	fmt.Print(string(content))
	// Output:
	// conflicts: 0
	// ONE
	// two
	// THREE
}

// openTrees opens a temporary store, which cleanup removes.
func openTrees() (trees *snapshot.Store, cleanup func()) {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	objects, err := cas.Open(dir, cas.Options{})
	check(err)
	return snapshot.NewStore(objects), func() {
		check(objects.Close())
		check(os.RemoveAll(dir))
	}
}

// treeOf stores a directory of files, given as their contents by name.
func treeOf(trees *snapshot.Store, files map[string]string) snapshot.Entry {
	entries := map[string]snapshot.Entry{}
	for name, content := range files {
		file, err := trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}, strings.NewReader(content))
		check(err)
		entries[name] = file
	}
	root, err := trees.Edit(snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}, entries)
	check(err)
	return root
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
