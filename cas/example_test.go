package cas_test

import (
	"context"
	"fmt"
	"os"

	"github.com/snapfs-go/snapfs/cas"
)

// An object is named by its content, so storing it again adds nothing.
func Example() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	store, err := cas.Open(dir, cas.Options{})
	check(err)
	defer store.Close()

	hash, err := store.Put([]byte("hello"))
	check(err)
	again, added, err := store.Add([]byte("hello"))
	check(err)
	fmt.Println("same name:", again == hash)
	fmt.Println("bytes added:", added)

	check(store.Sync()) // From here on, the object survives a power cut.
	data, err := store.Get(hash)
	check(err)
	fmt.Println(string(data))
	// Output:
	// same name: true
	// bytes added: 0
	// hello
}

// The store does not know what an object refers to, so the caller marks what
// each ref needs. Here that is only the ref's own object.
func ExampleStore_Collect() {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(dir)
	store, err := cas.Open(dir, cas.Options{})
	check(err)
	defer store.Close()

	check(store.SetRefTo("greeting", []byte("hello")))
	garbage, err := store.Put([]byte("no ref leads here"))
	check(err)
	check(store.Sync())

	mark := func(marks *cas.Marks, _ string, hash cas.Hash) error {
		marks.Add(hash)
		return nil
	}
	_, err = store.Collect(context.Background(), cas.Roots{Ref: mark})
	check(err)

	_, err = store.Get(cas.Sum([]byte("hello")))
	fmt.Println("the greeting is kept:", err == nil)
	_, err = store.Get(garbage)
	fmt.Println("the garbage is kept:", err == nil)
	// Output:
	// the greeting is kept: true
	// the garbage is kept: false
}
