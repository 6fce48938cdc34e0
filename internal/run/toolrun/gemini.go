package toolrun

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Gemini CLI can move itself into a container, for which it asks Docker to mount its
// working directory. Docker's server is outside the run, where that path leads to the
// real files. The container is a safeguard, so only the user may switch it off.

const geminiContainerVariable = "GEMINI_SANDBOX"

// refuseGeminiContainer fails if the command is Gemini CLI, and that would use a container.
func refuseGeminiContainer(spec hostrun.Spec) error {
	remapped := spec.Source != "" && spec.Source != spec.Sandbox
	if filepath.Base(spec.Command[0]) != "gemini" || !remapped {
		return nil
	}
	cause := geminiContainerCause(spec)
	if cause == "" {
		return nil
	}
	return api.Errorf(api.ErrInvalid, "%s puts gemini in a container, which would get the real files, so it was not started\n"+
		"To run it without the container, set %s=false.", cause, geminiContainerVariable)
}

// geminiContainerCause names what asks for a container, or returns "".
func geminiContainerCause(spec hostrun.Spec) string {
	env := environ.List(spec.Env)
	if value := strings.TrimSpace(env.Get(geminiContainerVariable)); value != "" {
		if isOff(value) {
			return ""
		}
		return geminiContainerVariable
	}
	for _, arg := range ownArguments(spec.Command) {
		flag, value, hasValue := strings.Cut(arg, "=")
		if (flag == "-s" || flag == "--sandbox") && (!hasValue || !isOff(value)) {
			return flag
		}
	}
	home := cmp.Or(env.Get("GEMINI_CLI_HOME"), env.Get("HOME"))
	for _, file := range []string{
		cmp.Or(env.Get("GEMINI_CLI_SYSTEM_SETTINGS_PATH"), "/etc/gemini-cli/settings.json"),
		filepath.Join(spec.Sandbox, spec.Dir, ".gemini/settings.json"),
		filepath.Join(home, ".gemini/settings.json"),
	} {
		if settingsAskForContainer(readRegular(file)) {
			return "tools.sandbox in " + phrase.Quote(file)
		}
	}
	dirs := []string{home, spec.Sandbox}
	for dir := filepath.Clean(spec.Dir); dir != "." && filepath.IsLocal(dir); dir = filepath.Dir(dir) {
		dirs = append(dirs, filepath.Join(spec.Sandbox, dir))
	}
	for _, dir := range dirs {
		for _, file := range []string{filepath.Join(dir, ".gemini/.env"), filepath.Join(dir, ".env")} {
			if dotenvAsksForContainer(readRegular(file)) {
				return geminiContainerVariable + " in " + phrase.Quote(file)
			}
		}
	}
	return ""
}

func isOff(value string) bool {
	return slices.Contains([]string{"", "0", "false"}, strings.ToLower(value))
}

// readRegular returns nothing for a file that cannot be read, or that is a FIFO or the like.
func readRegular(file string) []byte {
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	data, _ := os.ReadFile(file) // Gemini CLI cannot read it either.
	return data
}

func settingsAskForContainer(text []byte) bool {
	var settings struct{ Tools struct{ Sandbox any } }
	plain, err := hujson.Standardize(text)
	if err != nil || json.Unmarshal(plain, &settings) != nil {
		return false
	}
	switch value := settings.Tools.Sandbox.(type) {
	case bool:
		return value
	case string:
		return !isOff(value)
	case map[string]any:
		return value["enabled"] == true
	}
	return false
}

func dotenvAsksForContainer(text []byte) bool {
	setting := regexp.MustCompile(`(?m)^\s*(?:export\s+)?` + geminiContainerVariable + `[ \t]*=[ \t"']*(\w+)`)
	match := setting.FindSubmatch(text)
	return match != nil && !isOff(string(match[1]))
}
