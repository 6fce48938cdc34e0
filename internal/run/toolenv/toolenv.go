// Package toolenv knows the tools that would behave otherwise in a sandbox than in
// its source, and what to tell them or their user.
package toolenv

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/run/cmdwords"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// Run is a command that is about to run on the host.
type Run struct {
	Command []string
	Env     environ.List
	// Sandbox is the sandbox's directory, and Source the real one, if there is one.
	Sandbox, Source string
	// Root is where the command sees the sandbox: one of those two.
	Root string
	// Dir is the working directory, relative to the root.
	Dir string
}

// workDirs lists the directories in which the command may look for its project: those
// that it names, its working directory, and all above them. The root, "", comes last.
func (r Run) workDirs() []string {
	var dirs []string
	for _, dir := range append(cmdwords.Paths(r.Command, r.Root, r.Dir), filepath.Clean(r.Dir)) {
		if info, err := os.Stat(filepath.Join(r.Sandbox, dir)); err != nil || !info.IsDir() {
			continue
		}
		for ; dir != "." && !slices.Contains(dirs, dir); dir = filepath.Dir(dir) {
			dirs = append(dirs, dir)
		}
	}
	return append(dirs, "")
}

// find returns the first of dirs that holds one of names in the sandbox.
func (r Run) find(dirs []string, names ...string) (string, bool) {
	for _, dir := range dirs {
		for _, name := range names {
			if _, err := os.Lstat(filepath.Join(r.Sandbox, dir, name)); err == nil {
				return dir, true
			}
		}
	}
	return "", false
}

// dirFrom returns the directory in a variable, or else the one at inHome.
func (r Run) dirFrom(variable, inHome string) string {
	if dir := r.Env.Get(variable); dir != "" {
		return dir
	}
	return filepath.Join(r.Env.Get("HOME"), inHome)
}

// setting returns the value on the first line of a file that sets one of keys. That
// is enough for the plain settings of INI, TOML, YAML and indented JSON.
func setting(path string, keys ...string) string {
	// The file may be the sandbox's, and so a FIFO or endless.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, 16<<20))
	for line := range strings.Lines(string(data)) {
		end := strings.IndexAny(line, ":=")
		if end >= 0 && slices.Contains(keys, strings.Trim(line[:end], " \t\"")) {
			return unquote(strings.TrimSpace(line[end+1:]))
		}
	}
	return ""
}

func unquote(value string) string {
	if end := strings.LastIndexByte(value, '\''); end > 0 && value[0] == '\'' {
		return strings.ReplaceAll(value[1:end], "''", "'")
	}
	if quoted, err := strconv.QuotedPrefix(value); err == nil {
		value, _ = strconv.Unquote(quoted) // QuotedPrefix has checked it.
	}
	return value
}

// resolve follows the symlinks in as much of an absolute path as exists. It returns
// that part, and the rest.
func resolve(path string) (existing, rest string) {
	for {
		resolved, err := filepath.EvalSymlinks(path)
		if err == nil || path == filepath.Dir(path) {
			return resolved, rest
		}
		path, rest = filepath.Dir(path), filepath.Join(filepath.Base(path), rest)
	}
}
