package hooks

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// maxFiles limits how many of the files that one call names are looked at.
const maxFiles = 64

// editedFiles lists the files of a tool that edits or patches them.
func (p payload) editedFiles() (files []string) {
	if file := text(p.Input, "file_path", "filePath", "notebook_path"); file != "" {
		return []string{file}
	}
	if !p.isPatch() {
		return nil
	}
	for line := range strings.Lines(text(p.Input, "command", "patch", "patchText", "input")) {
		head, file, _ := strings.Cut(strings.TrimSpace(line), ": ")
		if strings.HasPrefix(line, "*** ") && (strings.HasSuffix(head, " File") || head == "*** Move to") {
			files = append(files, strings.TrimSpace(file))
		}
	}
	return files
}

func (p payload) isPatch() bool { return p.Tool == "apply_patch" || p.Tool == "patch" }

// pathsIn picks the words of a shell command that plainly lead out of its directory.
func pathsIn(command string) (paths []string) {
	separates := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("<>|&;()='\"`", r) }
	for word := range strings.FieldsFuncSeq(command, separates) {
		for _, home := range []string{"~/", "$HOME/"} {
			if rest, ok := strings.CutPrefix(word, home); ok {
				word = filepath.Join(os.Getenv("HOME"), rest)
			}
		}
		if !filepath.IsLocal(word) {
			paths = append(paths, word)
		}
	}
	return paths
}

// files describes the files that a call names, as they are now. Comparing them before
// and after the call shows what it wrote outside the project.
func (p payload) files(cwd string) (files []api.HookFile) {
	paths := p.editedFiles()
	if len(paths) == 0 {
		paths = append(pathsIn(text(p.Input, "command")), text(p.Input, "path"))
	}
	for _, path := range paths {
		if path == "" || len(files) == maxFiles {
			break
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(cwd, path)
		}
		// What these hold is no file of the user's, and may differ for each process.
		if top, _, _ := strings.Cut(path[1:], "/"); top == "proc" || top == "sys" || top == "dev" {
			continue
		}
		path = resolve(filepath.Clean(path))
		if file := (api.HookFile{Path: api.Text(path), Stamp: stamp(path)}); !slices.Contains(files, file) {
			files = append(files, file)
		}
	}
	return files
}

// resolve follows the symlinks in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if dir := filepath.Dir(path); dir != path {
		return filepath.Join(resolve(dir), filepath.Base(path))
	}
	return path
}

// stamp returns a text that changes when a file does. For a directory, which others
// may be writing in, it changes only when that is made or removed.
func stamp(path string) string {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return ""
	case !info.Mode().IsRegular():
		return info.Mode().Type().String()
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}
