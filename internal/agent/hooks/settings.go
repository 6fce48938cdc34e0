package hooks

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Settings returns the agent's file of settings for the project that holds dir:
// the nearest directory with a repository or such a file, short of home.
func (a Agent) Settings(dir, home string, local bool) (string, error) {
	name := a.settings
	if local {
		if name = a.localSettings; name == "" {
			return "", api.Errorf(api.ErrInvalid, "%s has no local settings; leave out --local", a.Name)
		}
	}
	if dir == "" || dir == home {
		return "", api.Errorf(api.ErrInvalid, "hooks belong to a project; change to its directory first")
	}
	for root := dir; root != "/" && root != home; root = filepath.Dir(root) {
		for _, mark := range []string{name, ".git"} {
			if _, err := os.Lstat(filepath.Join(root, mark)); err == nil {
				return filepath.Join(root, name), nil
			}
		}
	}
	return filepath.Join(dir, name), nil
}

// editSettings rewrites the hooks in a file of JSON if edit changes them.
func editSettings(file string, edit func(hooks *object) (bool, error)) (bool, error) {
	old, err := os.ReadFile(file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	if _, linkErr := os.Readlink(file); err != nil && linkErr == nil {
		return false, fmt.Errorf("%s is a symlink that leads nowhere\nMake the file that it names, or remove it, and try again", phrase.Quote(file))
	}
	edited, err := editHooks(old, edit)
	if err != nil {
		return false, fmt.Errorf("cannot understand %s: %w\nNothing was changed. Make it plain JSON, with no comments, and try again", phrase.Quote(file), err)
	}
	if edited == nil {
		return false, nil
	}
	if err := replaceFile(file, edited); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", phrase.Quote(file), err)
	}
	return true, nil
}

// editHooks returns the settings with their hooks edited, or nil if those stay.
func editHooks(file []byte, edit func(*object) (bool, error)) ([]byte, error) {
	text := bytes.TrimPrefix(file, []byte("\ufeff"))
	if len(bytes.TrimSpace(text)) == 0 {
		file, text = []byte("{}\n"), []byte("{}\n")
	}
	var settings, hooks object
	if err := json.Unmarshal(text, &settings); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		}
		return nil, err
	}
	if err := settings.get(hooksKey, &hooks); err != nil {
		return nil, fmt.Errorf("hooks: %w", err)
	}
	if changed, err := edit(&hooks); err != nil || !changed {
		return nil, err
	}
	return splice(file, settings, hooks)
}

const hooksKey = "hooks"

// splice puts hooks into the text that settings were read from. All other bytes
// stay, since the file is the user's and often under version control.
func splice(file []byte, settings, hooks object) ([]byte, error) {
	open, indent, newline := bytes.IndexByte(file, '{'), indentOf(file[bytes.IndexByte(file, '{'):]), "\n"
	if bytes.Contains(file, []byte("\r\n")) {
		newline = "\r\n"
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, hooks.encode(), indent, indent); err != nil {
		return nil, err
	}
	value := strings.ReplaceAll(indented.String(), "\n", newline)
	added := newline + indent + string(encodeString(hooksKey)) + ": " + value
	end := func(i int) int { return open + settings[i].end }
	replace := func(from, to int, with string) ([]byte, error) {
		return slices.Concat(file[:from], []byte(with), file[to:]), nil
	}
	switch i, last, closing := settings.index(hooksKey), len(settings)-1, bytes.LastIndexByte(file, '}'); {
	case last < 0:
		return replace(open+1, closing, added+newline)
	case i < 0:
		return replace(end(last), end(last), ","+added)
	case len(hooks) > 0:
		return replace(end(i)-len(settings[i].value), end(i), value)
	case last == 0:
		return replace(open+1, closing, "")
	case i == 0:
		return replace(open+1, end(i)+bytes.IndexByte(file[end(i):], ',')+1, "")
	default:
		return replace(end(i-1), end(i), "")
	}
}

func indentOf(data []byte) string {
	for line := range bytes.Lines(data) {
		if n := len(line) - len(bytes.TrimLeft(line, " \t")); n > 0 {
			return string(line[:n])
		}
	}
	return "  "
}

func sameJSON(a, b []byte) bool {
	var x, y bytes.Buffer
	return json.Compact(&x, a) == nil && json.Compact(&y, b) == nil && bytes.Equal(x.Bytes(), y.Bytes())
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
		err = f.Chmod(info.Mode().Perm())
	}
	if err == nil {
		_, err = f.Write(data)
	}
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		err = os.Rename(f.Name(), file)
	}
	if err != nil {
		return errors.Join(err, os.Remove(f.Name()))
	}
	return vfs.OS{}.SyncDir(dir)
}
