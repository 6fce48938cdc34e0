package strategytest

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"unicode/utf8"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

func testCreate(b *sandbox) {
	b.wantContent("src/lib/one", "one\n")
	b.wantContent("empty", "")
	b.rollback()
	b.commit()
	_, err := b.strategy.Create(b.ctx(), "missing", filepath.Join(b.t.TempDir(), "missing"))
	b.refused("Create of a missing source", err, strategy.ErrNotFound)
}

func testReadWrite(b *sandbox) {
	large := make([]byte, 300<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	for _, w := range []struct {
		path, content string
		want          strategy.Status
	}{
		{"README", "x", strategy.Modified},
		{"run.sh", "still executable\n", strategy.Modified},
		{"src/main", "", strategy.Modified},
		{"new/deep/down/file", "\x00\xff\r\n", strategy.Added},
		{"new/empty", "", strategy.Added},
		{"..dots", "not a way out", strategy.Added},
		{"large", string(large), strategy.Added},
	} {
		if got := b.write(w.path, w.content).Status; got != w.want {
			b.t.Errorf("Write(%q) says %q; want %q", w.path, got, w.want)
		}
	}
	b.wantContent("link", "x")
	b.write("README", "read me\n") // as it was, so no longer a change

	for _, path := range []string{"missing", "src/missing", "no/such/directory"} {
		_, err := b.strategy.Read(b.ctx(), b.ref, path)
		b.refused(fmt.Sprintf("Read(%q)", path), err, strategy.ErrNotFound)
	}
	for _, path := range []string{"src", ".", "", "README/below"} {
		_, err := b.strategy.Read(b.ctx(), b.ref, path)
		b.refused(fmt.Sprintf("Read(%q)", path), err)
		_, err = b.strategy.Write(b.ctx(), b.ref, path, []byte("x"))
		b.refused(fmt.Sprintf("Write(%q)", path), err)
	}
	b.check("calls that failed")
	b.commit()
}

func testEscapes(b *sandbox) {
	outside, untouched := b.t.TempDir(), tree{"secret": text("secret\n")}
	edit(b.t, outside, untouched)
	from, err := filepath.EvalSymlinks(b.ref.Path)
	must(b.t, err)
	up, err := filepath.Rel(from, outside)
	must(b.t, err)
	b.edit(tree{
		"to-file": link(outside + "/secret"), "to-dir": link(outside), "to-nothing": link(outside + "/new"),
		"relative": link(up), "src/chain": link("../to-dir"), "here": link("."), "loop": link("loop"),
	})
	try := func(path string, kinds ...error) {
		b.t.Helper()
		_, err := b.strategy.Read(b.ctx(), b.ref, path)
		b.refused(fmt.Sprintf("Read(%q)", path), err, kinds...)
		_, err = b.strategy.Write(b.ctx(), b.ref, path, []byte("escaped"))
		b.refused(fmt.Sprintf("Write(%q)", path), err, kinds...)
	}
	for _, path := range []string{
		"..", up + "/secret", up + "/new", "src/../" + up + "/secret", "./" + up + "/new/deep",
		"to-file", "to-nothing", "to-dir/secret", "to-dir/new", "to-dir/new/deep", "relative/secret",
		"src/chain/secret", "here/" + up + "/secret", outside + "/secret",
	} {
		try(path, strategy.ErrInvalid)
	}
	try("loop")
	b.check("paths that lead out")

	// Nor may the other calls follow a symlink that stands where files belong.
	b.edit(tree{"docs": link(outside), "README": link(outside + "/secret")})
	b.restoreAndCommit()
	b.edit(tree{"docs/secret": text("inside\n"), "README": text("inside\n")})
	b.commit()
	wantTree(b.t, "a directory outside the sandbox", outside, untouched)
}

func testDirectChanges(b *sandbox) {
	b.direct("an edit that keeps the size and the time", func(dir string) {
		info, err := os.Stat(filepath.Join(dir, "src/main"))
		must(b.t, err)
		edit(b.t, dir, tree{"src/main": text("MAIN\n")})
		must(b.t, os.Chtimes(filepath.Join(dir, "src/main"), info.ModTime(), info.ModTime()))
	})
	b.edit(tree{"README": text("read me\n")})
	b.edit(tree{"run.sh": text("#!/bin/sh\n"), "empty": script(""), "link": link("elsewhere")})
	b.rename("src/lib", "lib")
	b.rename("README", "src/README")
	b.rollback()
	b.edit(tree{"docs": text("was a directory\n"), "README/inside": text("was a file\n"), "link": text("README"), "empty": link("src")})
	b.edit(tree{"src": nil})
	b.edit(tree{"src/lib/one": text("one\n"), "src/new": text("new\n"), "src.txt": text("sorts before src/\n")})
	b.restoreAndCommit()
}

func testOddNames(b *sandbox) {
	for _, name := range disktest.OddNames() {
		if runtime.GOOS == "linux" || utf8.ValidString(name) {
			b.write("odd/"+name, name)
		}
	}
	b.restoreAndCommit()
	b.edit(tree{"odd": nil})
	b.commit()
}

// What git ignores is the user's work all the same.
func testIgnoredFiles(b *sandbox) {
	b.edit(tree{"test.log": text("log\n"), "build/out": text("out\n")})
	id := b.checkpoint()
	b.edit(tree{"test.log": text("more\n"), "build/out": nil, "build/other": text("other\n")})
	b.restore(id)
	b.rollback()
	b.restore(id)
	b.commit()
}
