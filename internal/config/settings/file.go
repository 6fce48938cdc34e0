// Package settings reads the user's settings and a project's, and holds the
// table of resource types that they amend.
//
// Every error is an [api.Error] of kind [api.ErrFailed] that names the file,
// the line and the way out.
package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// maxSize limits the time spent parsing, since a project's file is not trusted.
const maxSize = 64 << 10

// place is a line of a settings file, or with line 0 the whole file.
type place struct {
	file string
	line int
}

func (p place) errorf(format string, args ...any) error {
	where := ""
	if p.line > 0 {
		where = fmt.Sprintf("%s, line %d: ", phrase.Quote(p.file), p.line)
	} else if p.file != "" {
		where = phrase.Quote(p.file) + ": "
	}
	return api.Errorf(api.ErrFailed, "%s%s", where, fmt.Sprintf(format, args...))
}

// read returns a file's content, or nothing if it is missing.
func read(path string, follow bool) ([]byte, error) {
	at := place{file: path}
	flags := os.O_RDONLY | syscall.O_NONBLOCK // a named pipe must not hold us up
	if !follow {
		flags |= syscall.O_NOFOLLOW
	}
	f, err := os.OpenFile(path, flags, 0)
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR):
		return nil, nil
	case !follow && errors.Is(err, syscall.ELOOP):
		return nil, at.errorf("a project's settings cannot be a symlink\nReplace it with a regular file.")
	case err != nil:
		return nil, at.errorf("cannot be read: %v\nMake it readable, or remove it.", errors.Unwrap(err))
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		if path == os.DevNull {
			return nil, nil
		}
		return nil, at.errorf("is not a regular file\nReplace it with a TOML file, or remove it.")
	}
	data, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, at.errorf("cannot be read: %v", errors.Unwrap(err))
	}
	if len(data) > maxSize {
		return nil, at.errorf("is larger than %d KiB, the limit for settings\nCheck that it is the right file, or shorten it.", maxSize>>10)
	}
	return data, nil
}

// plainText undoes what editors do in saving: byte-order marks, UTF-16, and
// other systems' line ends.
func plainText(data []byte) ([]byte, error) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	return bytes.ReplaceAll(data, []byte("\r"), []byte("\n")), err
}
