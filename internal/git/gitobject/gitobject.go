// Package gitobject reads commits from git directories that are stored in trees.
// It starts no program and copies no pack, so that a log can ask about every
// checkpoint. The formats are in git's gitformat-pack(5).
package gitobject

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/snapfs-go/snapfs/snapshot"
)

// maxObject bounds the objects that are read. No real commit comes near it.
const maxObject = 16 << 20

var (
	// ErrMissing reports an object that the directories lack. It may lie beyond
	// the edge of a shallow clone, or in an alternate.
	ErrMissing = errors.New("no such git object")

	errMalformed = errors.New("malformed git object")
)

// Commit is what a walk needs to know of one.
type Commit struct {
	ID      string
	Parents []string
	// Time is the committer's, in seconds.
	Time    int64
	Subject string
}

// Reader reads the objects of some git directories. It is not safe for concurrent use.
type Reader struct {
	trees   *snapshot.Store
	dirs    []snapshot.Entry
	inflate io.ReadCloser

	// packs is listed when the first object is not found loose.
	packs  []*pack
	listed bool
}

// NewReader returns a reader of the objects that any of gitDirs has.
func NewReader(trees *snapshot.Store, gitDirs ...snapshot.Entry) *Reader {
	return &Reader{trees: trees, dirs: gitDirs}
}

// IsID reports whether s is an object id, of SHA-1 or of SHA-256.
func IsID(s string) bool {
	return (len(s) == 40 || len(s) == 64) && strings.Trim(s, "0123456789abcdef") == ""
}

// Commit reads a commit. A tag reads as a very new commit whose parent is its object.
func (r *Reader) Commit(id string) (Commit, error) {
	data, err := r.read(id, 0)
	if err != nil {
		return Commit{}, fmt.Errorf("%.12s: %w", id, err)
	}
	header, message, _ := strings.Cut(string(data), "\n\n")
	c := Commit{ID: id, Time: math.MaxInt64}
	c.Subject, _, _ = strings.Cut(message, "\n")
	if !strings.HasPrefix(header, "tree ") && !strings.HasPrefix(header, "object ") {
		return Commit{}, fmt.Errorf("%.12s: %w", id, errMalformed)
	}
	for line := range strings.SplitSeq(header, "\n") {
		switch key, value, _ := strings.Cut(line, " "); key {
		case "parent", "object":
			c.Parents = append(c.Parents, value)
		case "committer":
			date := strings.TrimSpace(value[strings.LastIndexByte(value, '>')+1:])
			seconds, _, _ := strings.Cut(date, " ")
			c.Time, _ = strconv.ParseInt(seconds, 10, 64) // Git, too, takes a bad date for zero.
		}
	}
	return c, nil
}

// read returns an object's content. depth counts the deltas that wait for it.
func (r *Reader) read(id string, depth int) ([]byte, error) {
	if !IsID(id) {
		return nil, ErrMissing
	}
	for _, dir := range r.dirs {
		loose, err := r.trees.Find(dir, "objects/"+id[:2]+"/"+id[2:])
		if err != nil {
			return nil, err
		}
		if loose.Type == snapshot.TypeFile {
			data, err := r.inflated(r.trees.Open(loose))
			_, content, _ := bytes.Cut(data, []byte{0})
			return content, err
		}
	}
	if err := r.listPacks(); err != nil {
		return nil, err
	}
	for _, p := range r.packs {
		offset, err := p.find(id)
		if err != nil {
			return nil, err
		}
		if offset > 0 {
			return r.unpack(p, offset, len(id)/2, depth)
		}
	}
	return nil, ErrMissing
}

func (r *Reader) inflated(from io.Reader) (_ []byte, err error) {
	if resetter, ok := r.inflate.(zlib.Resetter); ok {
		err = resetter.Reset(from, nil)
	} else {
		r.inflate, err = zlib.NewReader(from)
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r.inflate, maxObject))
}
