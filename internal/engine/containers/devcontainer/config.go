// Package devcontainer finds a project's devcontainer in a tree, and has the
// specification's own program build and start it.
package devcontainer

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"

	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	configDir   = ".devcontainer"
	configName  = "devcontainer.json"
	maxConfig   = 1 << 20
	maxBrackets = 10_000
)

// Config is a devcontainer's place in a tree.
type Config struct {
	// Folder is the directory that it belongs to, and File its devcontainer.json.
	Folder, File string
}

// Tree is a project's files.
type Tree struct {
	Store *snapshot.Store
	Root  snapshot.Entry
	// Follow resolves the symlinks of a path.
	Follow func(path string) (string, error)
}

// find returns what a path leads to. One that leads out of the tree is absent.
func (t Tree) find(at string) (snapshot.Entry, error) {
	if real, err := t.Follow(at); err == nil {
		at = real
	}
	return t.Store.Find(t.Root, at)
}

// Find returns the nearest devcontainer at or above dir, or nil.
func (t Tree) Find(dir string) (*Config, error) {
	for {
		top := snapshot.Join(dir, configDir)
		e, err := t.find(top)
		if err != nil {
			return nil, err
		}
		below, err := t.Store.List(e)
		if err != nil {
			return nil, err
		}
		var names []string
		for _, sub := range below {
			names = append(names, sub.Name)
		}
		for _, file := range candidates(top, names) {
			if e, err := t.find(file); err != nil {
				return nil, err
			} else if e.Type == snapshot.TypeFile {
				return &Config{dir, file}, nil
			}
		}
		if dir == "" {
			return nil, nil
		}
		dir, _ = snapshot.Split(dir)
	}
}

// InDir reports whether a real directory has a devcontainer of its own. It is
// for a source that is not a tree yet.
func InDir(dir string) bool {
	top := filepath.Join(dir, configDir)
	below, _ := os.ReadDir(top) // most projects have none
	var names []string
	for _, sub := range below {
		names = append(names, sub.Name())
	}
	return slices.ContainsFunc(candidates(top, names), func(file string) bool {
		_, err := os.Stat(file)
		return err == nil
	})
}

// candidates lists the places of a devcontainer.json, the preferred one first.
// top is a .devcontainer directory, and names is what it holds.
func candidates(top string, names []string) []string {
	files := []string{top + "/" + configName, top + ".json"}
	for _, name := range names {
		files = append(files, top+"/"+name+"/"+configName)
	}
	return files
}

func (t Tree) read(c Config) ([]byte, error) {
	e, err := t.find(c.File)
	if err != nil {
		return nil, err
	}
	if e.Type != snapshot.TypeFile || e.Size > maxConfig {
		return nil, fmt.Errorf("%s is missing, or larger than 1 MiB", c.File)
	}
	return t.Store.ReadFile(e)
}

// LacksLockfile reports whether the devcontainer may have Features, and has no file that pins their versions.
func (t Tree) LacksLockfile(c Config) (bool, error) {
	data, err := t.read(c)
	if err != nil {
		return false, err
	}
	lockfile, err := t.find(strings.TrimSuffix(c.File, ".json") + "-lock.json")
	return !lockfile.Exists() && bytes.Contains(data, []byte(`"features"`)), err
}

const folderVariable = "${localWorkspaceFolderBasename}"

var namedAfterFolder = regexp.MustCompile(`[\w.-]*` + regexp.QuoteMeta(folderVariable) + `[\w.-]*`)

// NamesAfterFolder lists the names that the devcontainer's file derives from its folder's.
// A volume is named that way so that each copy of a project has its own.
func (t Tree) NamesAfterFolder(c Config, folder string) (names []string, err error) {
	data, err := t.read(c)
	for _, name := range namedAfterFolder.FindAllString(string(data), -1) {
		names = append(names, strings.ReplaceAll(name, folderVariable, folder))
	}
	return names, err
}

// OwnFiles lists the paths that decide what starting the devcontainer does on
// this machine. It fails for a malformed file, which the program would accept.
func (t Tree) OwnFiles(c Config) ([]string, error) {
	data, err := t.read(c)
	if err != nil {
		return nil, err
	}
	var config struct {
		DockerFile, DockerComposeFile, InitializeCommand any
		Build                                            struct{ Dockerfile any }
		Features                                         map[string]any
	}
	if err := decode(data, &config); err != nil {
		return nil, fmt.Errorf("%s is malformed: %w", c.File, err)
	}
	top := snapshot.Join(c.Folder, configDir)
	paths := []string{top, top + ".json", c.File}
	beside := func(name string) string { return path.Join(path.Dir(c.File), name) }
	for _, name := range texts([]any{config.DockerFile, config.Build.Dockerfile}) {
		paths = append(paths, beside(name))
	}
	for _, name := range texts(config.DockerComposeFile) {
		paths = append(paths, beside(name), path.Join(path.Dir(beside(name)), ".env"))
	}
	for name := range config.Features {
		if strings.HasPrefix(name, ".") {
			paths = append(paths, beside(name))
		}
	}
	// Any word of the command that runs on the host may name a script.
	for _, command := range texts(config.InitializeCommand) {
		command = strings.ReplaceAll(command, "${localWorkspaceFolder}", ".")
		for word := range strings.FieldsFuncSeq(command, func(r rune) bool { return strings.ContainsRune(" \t\n\"';&|()<>=", r) }) {
			if e, err := t.find(path.Join(c.Folder, word)); err == nil && e.Type == snapshot.TypeFile {
				paths = append(paths, path.Join(c.Folder, word))
			}
		}
	}
	for _, at := range paths {
		if real, err := t.Follow(at); err == nil && real != "" {
			paths = append(paths, real)
		}
	}
	slices.Sort(paths)
	return slices.DeleteFunc(slices.Compact(paths), func(at string) bool { return at == "." || strings.HasPrefix(at, "../") }), nil
}

// texts returns all the strings in a JSON value.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, v := range value {
			all = append(all, texts(v)...)
		}
	case map[string]any:
		for _, v := range value {
			all = append(all, texts(v)...)
		}
	}
	return all
}

// decode reads JSON that may have comments and trailing commas.
func decode(data []byte, v any) error {
	// hujson has no limit on nesting, and a stack overflow would end the daemon.
	if bytes.Count(data, []byte("["))+bytes.Count(data, []byte("{")) > maxBrackets {
		return fmt.Errorf("it has more than %d lists and objects", maxBrackets)
	}
	data, err := unicode.UTF8BOM.NewDecoder().Bytes(data)
	if err != nil {
		return err
	}
	// hujson wants a line end after a // comment, even on the last line.
	data, err = hujson.Standardize(append(data, '\n'))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}
