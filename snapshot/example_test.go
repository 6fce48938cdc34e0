package snapshot_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A directory is imported as a tree. Trees never change: an edit gives a new
// one, and the old one can still be read.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	project := filepath.Join(dir, "shop")
	check(os.Mkdir(project, 0o755))
	check(os.WriteFile(filepath.Join(project, "prices.py"), []byte("price = 1\n"), 0o644))

	objects, err := cas.Open(filepath.Join(dir, "store"), cas.Options{})
	check(err)
	defer objects.Close()
	trees := snapshot.NewStore(objects)
	imported, err := trees.Import(context.Background(), project, snapshot.ImportOptions{})
	check(err)

	file, err := trees.Find(imported.Root, "prices.py")
	check(err)
	file, err = trees.WriteFile(file, strings.NewReader("price = 2\n"))
	check(err)
	edited, err := trees.Edit(imported.Root, map[string]snapshot.Entry{"prices.py": file})
	check(err)

	for _, root := range []snapshot.Entry{imported.Root, edited} {
		file, err := trees.Find(root, "prices.py")
		check(err)
		content, err := trees.ReadFile(file)
		check(err)
		fmt.Print(string(content))
	}
	// Output:
	// price = 1
	// price = 2
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
