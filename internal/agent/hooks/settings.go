package hooks

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tailscale/hujson"

	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// editSettings makes wanted the only hooks of snapfs in a file, and reports
// whether that changed it.
func (a Agent) editSettings(file string, wanted []eventGroup) (bool, error) {
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if _, linkErr := os.Readlink(file); err != nil && linkErr == nil {
		return false, fmt.Errorf("%s is a symlink that leads nowhere\nMake the file that it names, or remove it, and try again", phrase.Quote(file))
	}
	edited, err := a.editText(old, wanted)
	if err != nil {
		return false, fmt.Errorf("cannot understand %s: %w\nNothing was changed. Make it valid JSON in UTF-8, and try again", phrase.Quote(file), err)
	}
	if edited == nil {
		return false, nil
	}
	if err := replaceFile(file, edited); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", phrase.Quote(file), err)
	}
	return true, nil
}

// editText returns the edited settings, or nil if they need no change. All other
// bytes stay, since the file is the user's and often under version control.
func (a Agent) editText(file []byte, wanted []eventGroup) ([]byte, error) {
	text := bytes.TrimPrefix(file, []byte("\ufeff"))
	mark := file[:len(file)-len(text)]
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	}
	// hujson wants a line end after a // comment, even on the last line.
	root, err := hujson.Parse(slices.Concat(text, []byte("\n")))
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	settings, ok := root.Value.(*hujson.Object)
	if !ok {
		return nil, errors.New("it is not a JSON object")
	}
	if err := a.merge(layoutOf(text), settings, wanted); err != nil {
		return nil, err
	}
	edited := bytes.TrimSuffix(root.Pack(), []byte("\n"))
	if bytes.Equal(edited, text) {
		return nil, nil
	}
	return slices.Concat(mark, edited), nil
}

// replaceFile writes a file all at once, keeping its mode, its owner and any symlink to it.
func replaceFile(file string, data []byte) error {
	if target, err := filepath.EvalSymlinks(file); err == nil {
		file = target
	}
	dir := filepath.Dir(file)
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	f, err := os.OpenFile(filepath.Join(dir, fmt.Sprint(".snapfs-", os.Getpid(), "-", time.Now().UnixNano())), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if info, statErr := os.Stat(file); statErr == nil {
		if st, ok := info.Sys().(*syscall.Stat_t); ok {
			_ = f.Chown(int(st.Uid), int(st.Gid)) // only root may give a file away
		}
		if err := f.Chmod(info.Mode().Perm()); err != nil {
			return errors.Join(err, f.Close(), os.Remove(f.Name()))
		}
	}
	return vfs.Publish(f, data, file)
}
