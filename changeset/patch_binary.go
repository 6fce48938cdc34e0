package changeset

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/snapfs-go/snapfs/snapshot"
)

// maxPatchBinary keeps both sides of a file, encoded, within the 1 GiB of patch
// that git reads.
const maxPatchBinary = 256 << 20

func (p *patchWriter) binary(ctx context.Context, c Change, from, to patchSide) error {
	if p.opts.ForPeople {
		fmt.Fprintf(p.out, "Binary files %s and %s differ (%d -> %d bytes)\n", p.label("a/", from), p.label("b/", to), from.Size, to.Size)
		return nil
	}
	if max(from.Size, to.Size) > maxPatchBinary {
		fmt.Fprintf(p.out, "Binary files %s and %s differ\n", p.label("a/", from), p.label("b/", to))
		p.unexpressed(c, fmt.Sprintf("content of a file over %d MiB", maxPatchBinary>>20))
		return nil
	}
	var ids [2]string
	for i, e := range [...]snapshot.Entry{from.Entry, to.Entry} {
		h := p.newGitBlobHash(e)
		if err := p.stream(ctx, h, e); err != nil {
			return err
		}
		ids[i] = gitBlobID(e, h)
	}
	p.indexLine(from, to, ids[0], ids[1])
	fmt.Fprintln(p.out, "GIT binary patch")
	if err := p.literal(ctx, to.Entry); err != nil {
		return err
	}
	return p.literal(ctx, from.Entry) // for applying the patch in reverse
}

// literal writes a whole file, deflated, in lines of base 85.
func (p *patchWriter) literal(ctx context.Context, e snapshot.Entry) error {
	fmt.Fprintf(p.out, "literal %d\n", e.Size)
	lines := &base85Lines{out: p.out}
	if p.deflate == nil {
		p.deflate = zlib.NewWriter(lines)
	}
	p.deflate.Reset(lines)
	if err := p.stream(ctx, p.deflate, e); err != nil {
		return err
	}
	if err := p.deflate.Close(); err != nil {
		return err
	}
	if err := lines.flush(); err != nil {
		return err
	}
	return p.out.WriteByte('\n')
}

// stream copies a regular file's bytes, and gives up soon after ctx ends.
func (p *patchWriter) stream(ctx context.Context, w io.Writer, e snapshot.Entry) error {
	const step = 1 << 20
	r := p.trees.Open(e)
	for left := e.Size; left > 0; left -= step {
		if err := ctx.Err(); err != nil {
			return err
		}
		if _, err := io.CopyN(w, r, min(left, step)); err != nil {
			return err
		}
	}
	return nil
}

func (p *patchWriter) newGitBlobHash(e snapshot.Entry) hash.Hash {
	h := sha1.New()
	if p.opts.SHA256 {
		h = sha256.New()
	}
	fmt.Fprintf(h, "blob %d\x00", e.Size)
	return h
}

func gitBlobID(e snapshot.Entry, h hash.Hash) string {
	if !e.Exists() {
		return strings.Repeat("0", 2*h.Size())
	}
	return hex.EncodeToString(h.Sum(nil))
}

func (p *patchWriter) gitBlobIDOf(e snapshot.Entry, data []byte) string {
	h := p.newGitBlobHash(e)
	h.Write(data)
	return gitBlobID(e, h)
}

// base85Lines writes git's encoding: each line is a letter that counts up to 52
// bytes, then five digits for every four of them.
type base85Lines struct {
	out  io.Writer
	data [52]byte
	n    int
	line []byte
}

func (l *base85Lines) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		n := copy(l.data[l.n:], p[written:])
		if l.n, written = l.n+n, written+n; l.n == len(l.data) {
			err = l.flush()
		}
	}
	return written, err
}

func (l *base85Lines) flush() error {
	const letters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
	const digits = "0123456789" + letters + "!#$%&()*+-;<=>?@^_`{|}~"
	if l.n == 0 {
		return nil
	}
	clear(l.data[l.n:])
	l.line = append(l.line[:0], letters[l.n-1])
	for i := 0; i < l.n; i += 4 {
		v := binary.BigEndian.Uint32(l.data[i:])
		l.line = append(l.line, digits[v/(85*85*85*85)], digits[v/(85*85*85)%85], digits[v/(85*85)%85], digits[v/85%85], digits[v%85])
	}
	l.line, l.n = append(l.line, '\n'), 0
	_, err := l.out.Write(l.line)
	return err
}
