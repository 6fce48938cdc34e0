package hooks

import (
	"bytes"
	_ "embed" // for the plugin
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// opencode has no hooks that run a command, so snapfs gives it a plugin that does.
//
//go:embed opencode.js
var pluginTemplate string

const (
	// pluginMark begins every plugin that snapfs has written.
	pluginMark = "// Written by snapfs"
	// pluginCommand begins the line that has the hook's command, as a JSON list.
	pluginCommand = "\nconst command = "
)

func (a Agent) pluginText(setup Setup) ([]byte, error) {
	command, err := json.Marshal(a.words(setup))
	timeout := strconv.FormatInt((setup.Deadline + slack).Milliseconds(), 10)
	return []byte(strings.NewReplacer("COMMAND", string(command), "TIMEOUT", timeout).Replace(pluginTemplate)), err
}

// editPlugin makes a file hold the wanted plugin, or removes it if that is nil. It
// reports whether that changed anything.
func editPlugin(file string, wanted []byte) (bool, error) {
	old, err := os.ReadFile(file)
	switch {
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return false, err
	case err == nil && !bytes.HasPrefix(old, []byte(pluginMark)):
		return false, api.Errorf(api.ErrExists, "%s was not written by snapfs\nNothing was changed. Give it another name, and try again.", phrase.Quote(file))
	case bytes.Equal(old, wanted):
		return false, nil
	case wanted == nil:
		return true, os.Remove(file)
	}
	if err := replaceFile(file, wanted); err != nil {
		return false, fmt.Errorf("cannot write %s: %w", phrase.Quote(file), err)
	}
	return true, nil
}

// pluginProgram returns the program that a plugin of snapfs runs, or "" for any other text.
func pluginProgram(text []byte) string {
	_, rest, _ := bytes.Cut(text, []byte(pluginCommand))
	var words []string
	if !bytes.HasPrefix(text, []byte(pluginMark)) || json.NewDecoder(bytes.NewReader(rest)).Decode(&words) != nil || len(words) == 0 {
		return ""
	}
	return words[0]
}
