package gitindex

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

type repo struct {
	tb  testing.TB
	dir string
}

func newRepo(tb testing.TB, format string, files int) repo {
	tree := treetest.Files{"a": "a", "b/run*": "b", "b/link": "-> run", "c\xff\n": "c", "d/" + strings.Repeat("long", 50): "d"}
	for i := range files {
		tree[fmt.Sprintf("many/%03d", i)] = ""
	}
	r := repo{tb, treetest.WriteDir(tb, tb.TempDir(), tree)}
	r.git("init", "--template=", "--object-format="+format)
	r.git("config", "splitIndex.maxPercentChange", "100")
	r.git("add", ".")
	return r
}

func (r repo) git(args ...string) string { return treetest.Git(r.tb, r.dir, args...) }

func (r repo) read(name string) ([]byte, error) {
	return os.ReadFile(filepath.Join(r.dir, ".git", name))
}

func (r repo) raw() []byte {
	data, err := r.read("index")
	if err != nil {
		r.tb.Fatal(err)
	}
	return data
}

// check holds the parsed index against git's own listing.
func (r repo) check() Index {
	r.tb.Helper()
	index, err := Parse(r.raw(), r.read)
	var got strings.Builder
	for _, e := range index {
		fmt.Fprintf(&got, "%06o %s %d\t%s\x00", e.Mode, e.ID, e.Stage, e.Path)
	}
	if want := r.git("ls-files", "--stage", "--sparse", "-z"); err != nil || got.String() != want {
		r.tb.Fatalf("got %q, %v\nwant %q", &got, err, want)
	}
	return index
}

func TestAgainstGit(t *testing.T) {
	for _, format := range []string{"sha1", "sha256"} {
		for _, version := range []string{"2", "4"} { // git moves from 2 to 3 for the flags
			t.Run(format+" version "+version, func(t *testing.T) {
				r := newRepo(t, format, 300)
				r.git("update-index", "--index-version", version)
				r.git("commit", "-m", "first")
				plain := r.check()
				r.git("update-index", "--split-index")
				if !slices.Equal(r.check(), plain) {
					t.Error("splitting changed the entries")
				}

				treetest.WriteDir(t, r.dir, treetest.Files{"b/new": "new", "many/299": "edited"})
				r.git("add", "-N", "b/new")
				r.git("add", "many/299")
				r.git("rm", "-q", "many/[01]*")
				r.git("update-index", "--assume-unchanged", "a")
				r.git("update-index", "--skip-worktree", "b/run")
				for range 2 {
					index := r.check()
					for path, want := range map[string]Flags{"a": AssumeUnchanged, "b/run": SkipWorktree, "b/new": IntentToAdd, "b/link": 0} {
						if got := index.from(path).Flags; got != want {
							t.Errorf("%s has flags %b, want %b", path, got, want)
						}
					}
					r.git("update-index", "--no-split-index")
				}

				// index.skipHash leaves the checksum zero.
				data, want := r.raw(), r.check()
				clear(data[len(data)-len(want[0].ID)/2:])
				if got, err := Parse(data, nil); err != nil || !slices.Equal(got, want) {
					t.Errorf("without a checksum: %v", err)
				}
			})
		}
	}
}

func TestConflictStages(t *testing.T) {
	r := newRepo(t, "sha1", 0)
	var trees []string
	for _, text := range []string{"base", "ours", "theirs"} {
		treetest.WriteDir(t, r.dir, treetest.Files{"a": text})
		r.git("add", "a")
		trees = append(trees, strings.TrimSpace(r.git("write-tree")))
	}
	r.git("read-tree", "--empty")
	r.git(append([]string{"read-tree", "-m", "-i"}, trees...)...)
	if index := r.check(); index[2].Stage != 3 || !index.Tracks("a") {
		t.Errorf("got %v", index)
	}
}

func TestTracks(t *testing.T) {
	r := newRepo(t, "sha1", 1)
	r.git("commit", "-m", "first")
	r.git("update-index", "--add", "--cacheinfo", "160000,"+strings.TrimSpace(r.git("rev-parse", "HEAD"))+",sub")
	r.git("sparse-checkout", "set", "--cone", "--sparse-index", "b")
	index := r.check()
	const sparseDir = 0o040000
	if index.from("many").Mode != sparseDir {
		t.Fatalf("not sparse: %v", index)
	}
	for path, want := range map[string]bool{
		"a": true, "b": true, "b/run": true, "many": true, "many/any/thing": true, "sub/file": true,
		"a/x": false, "b/ru": false, "b/other": false, "man": false, "zzz": false,
	} {
		if index.Tracks(path) != want {
			t.Errorf("Tracks(%q) is not %v", path, want)
		}
	}
}

// sealed adds a checksum, so that the parser looks at the body.
func sealed(body []byte) []byte { return slices.Concat(body, checksum(body, 20)) }

func TestDamage(t *testing.T) {
	r := newRepo(t, "sha1", 0)
	good := r.raw()
	body := string(good[:len(good)-20])
	r.git("update-index", "--split-index")
	split := r.raw()
	bomb := "DIRC\x00\x00\x00\x04\x00\x00\x01\x00" + strings.Repeat("\x00", 63) + strings.Repeat("x", 1<<16) + "\x00" +
		strings.Repeat(strings.Repeat("\x00", 63)+"x\x00", 255)
	for name, data := range map[string][]byte{
		"empty":           nil,
		"flipped":         bytes.Replace(good, []byte("b/run"), []byte("b/rum"), 1),
		"signature":       sealed([]byte("X" + body[1:])),
		"version":         sealed([]byte("DIRC\x00\x00\x00\x05" + body[8:])),
		"short":           sealed([]byte(body[:len(body)-9])),
		"order":           sealed([]byte(strings.Replace(body, "b/run", "z/run", 1))),
		"extension":       sealed([]byte(body + "what\x00\x00\x00\x00")),
		"short link":      sealed([]byte(body + "link\x00\x00\x00\x00")),
		"huge paths":      sealed([]byte(bomb)),
		"no shared index": split,
	} {
		if _, err := Parse(data, nil); !errors.Is(err, ErrUnreadable) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := Parse(split, func(string) ([]byte, error) { return nil, fs.ErrNotExist }); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("missing shared index: %v", err)
	}
	unsplit := sealed([]byte(body + "link\x00\x00\x00\x14" + strings.Repeat("\x00", 20)))
	if index, err := Parse(unsplit, nil); err != nil || len(index) != 5 {
		t.Errorf("link to nothing: %v, %v", index, err)
	}
}

// samples returns the bodies of real indexes, and a parser that holds whatever
// it accepts to the rules of an [Index].
func samples(tb testing.TB) (bodies [][]byte, parse func(t *testing.T, body []byte)) {
	r := newRepo(tb, "sha1", 2)
	for _, args := range [][]string{{"--skip-worktree", "a"}, {"--index-version", "4"}, {"--split-index"}, {"--force-remove", "b/run"}} {
		r.git(append([]string{"update-index"}, args...)...)
		data := r.raw()
		bodies = append(bodies, data[:len(data)-20])
	}
	return bodies, func(t *testing.T, body []byte) {
		index, err := Parse(sealed(body), r.read)
		if err != nil && !errors.Is(err, ErrUnreadable) && !errors.Is(err, fs.ErrNotExist) {
			t.Fatal(err)
		}
		for _, e := range index {
			if !index.Tracks(e.Path) {
				t.Fatalf("%q is listed but not tracked", e.Path)
			}
		}
	}
}

func TestEveryByteDamaged(t *testing.T) {
	bodies, parse := samples(t)
	for _, body := range bodies {
		for i := range body {
			for _, mask := range []byte{0x01, 0xff} {
				body[i] ^= mask
				parse(t, body)
				body[i] ^= mask
			}
		}
	}
}

func FuzzParse(f *testing.F) {
	bodies, parse := samples(f)
	for _, body := range bodies {
		f.Add(body)
	}
	f.Fuzz(parse)
}
