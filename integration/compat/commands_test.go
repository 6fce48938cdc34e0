package compat

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

func TestCommandsAndFlags(t *testing.T) {
	t.Parallel()
	allKeptIn(t, func(w *clitest.World) features {
		f := features{}
		f.addCommand(w, "snapfs")
		f.addCommand(w, "snapfsd")
		f.mustHave(t, "snapfs daemon stop", "snapfs create -s VALUE", "snapfs commit --dry-run", "snapfsd serve --store VALUE")
		return f
	})
}

// These match the parts of a command's help.
var (
	helpFlag       = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)( \S+)?  `)
	helpAliases    = regexp.MustCompile(`(?m)^Aliases:\n  (.*)$`)
	helpSubcommand = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*) +[A-Z]`)
)

// addCommand adds a command, its aliases and flags, and all commands below it.
func (f features) addCommand(w *clitest.World, command string) {
	if f[command] {
		return
	}
	f[command] = true
	_, help, _ := strings.Cut(w.Sh(command+" --help"), "Usage:")
	for _, match := range helpFlag.FindAllStringSubmatch(help, -1) {
		short, long, value := match[1], match[2], ""
		if match[3] != "" {
			value = " VALUE"
		}
		f[command+" "+long+value] = true
		if short != "" {
			f[command+" "+short+value] = true
			f[command+" "+short+" means "+long] = true
		}
	}
	if match := helpAliases.FindStringSubmatch(help); match != nil {
		parent := command[:strings.LastIndex(command, " ")]
		for alias := range strings.SplitSeq(match[1], ", ") {
			f.addCommand(w, parent+" "+alias)
		}
	}
	for paragraph := range strings.SplitSeq(help, "\n\n") {
		if strings.HasPrefix(paragraph, "\n") || strings.HasPrefix(paragraph, "Examples:") {
			continue
		}
		for _, match := range helpSubcommand.FindAllStringSubmatch(paragraph, -1) {
			f.addCommand(w, command+" "+match[1])
		}
	}
}

func TestCommandLineJSON(t *testing.T) {
	t.Parallel()
	script := testdata(t, "commands.sh")
	allKeptIn(t, func(w *clitest.World) features {
		w.Run("bash", script)
		f := features{}
		files, err := filepath.Glob(w.Outside + "/*.json")
		must(t, err)
		for _, file := range files {
			for _, value := range readJSON(t, file) {
				f.addValue("the JSON of "+strings.TrimSuffix(filepath.Base(file), ".json")+": ", value)
			}
		}
		f.mustHave(t, "the JSON of run: .timed_out is a boolean", "the JSON of diff: [].path is a string")
		return f
	})
}

// readJSON returns the JSON values that follow one another in a file.
func readJSON(t *testing.T, path string) []any {
	t.Helper()
	file, err := os.Open(path)
	must(t, err)
	defer file.Close()
	var values []any
	for decoder := json.NewDecoder(file); ; {
		var value any
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			return values
		}
		if err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		values = append(values, value)
	}
}

// addValue adds the path and the type of everything in a decoded JSON value.
func (f features) addValue(path string, value any) {
	switch value := value.(type) {
	case map[string]any:
		f[path+" is an object"] = true
		for key, field := range value {
			f.addValue(path+"."+key, field)
		}
	case []any:
		f[path+" is a list"] = true
		for _, item := range value {
			f.addValue(path+"[]", item)
		}
	case string:
		f[path+" is a string"] = true
	case float64:
		f[path+" is a number"] = true
	case bool:
		f[path+" is a boolean"] = true
	}
}
