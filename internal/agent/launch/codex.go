package launch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// hookCodex passes the hooks as overrides of its settings. Whether they may run is
// for the user to tell Codex.
func (s *Session) hookCodex(config []byte) error {
	var settings struct{ Hooks map[string]any }
	if err := json.Unmarshal(config, &settings); err != nil {
		return err
	}
	// Of two overrides with one key Codex keeps the later, and the user's may be a safeguard.
	for _, key := range overriddenKeys(s.Command) {
		if event, ok := strings.CutPrefix(key, "hooks."); key == "hooks" || ok && settings.Hooks[event] != nil {
			return api.Errorf(api.ErrInvalid, "they and your setting of %s would replace each other\nMove yours to Codex's hooks.json.", key)
		}
	}
	var flags []string
	for _, event := range slices.Sorted(maps.Keys(settings.Hooks)) {
		flags = append(flags, "-c", "hooks."+event+"="+inlineTOML(settings.Hooks[event]))
	}
	s.Command = slices.Insert(s.Command, placeForOverrides(s.Command), flags...)
	if !codexWasAsked() {
		s.Advice = "Codex runs no hook until you trust it, and its calls are no steps until then.\n" +
			"Its terminal interface asks you, once; \"codex exec\" does not."
	}
	return nil
}

// overriddenKeys lists the settings that a command of Codex overrides.
func overriddenKeys(command []string) (keys []string) {
	for i, arg := range command {
		if arg == "--" {
			break
		}
		override, found := strings.CutPrefix(arg, "--config")
		if !found {
			override, found = strings.CutPrefix(arg, "-c")
		}
		if !found {
			continue
		}
		if override == "" && i+1 < len(command) {
			override = command[i+1]
		}
		key, _, _ := strings.Cut(strings.TrimPrefix(override, "="), "=")
		keys = append(keys, strings.TrimSpace(key))
	}
	return keys
}

// placeForOverrides returns the index of the user's last override, or else that of the
// first argument. Overrides that follow a subcommand replace all of those before it.
func placeForOverrides(command []string) int {
	place := 1
	for i, arg := range command {
		if arg == "--" {
			break
		}
		if strings.HasPrefix(arg, "-c") || arg == "--config" || strings.HasPrefix(arg, "--config=") {
			place = i
		}
	}
	return place
}

// codexWasAsked reports whether Codex has noted a decision on hooks from its command line.
func codexWasAsked() bool {
	home := cmp.Or(os.Getenv("CODEX_HOME"), filepath.Join(os.Getenv("HOME"), ".codex"))
	settings, _ := os.ReadFile(filepath.Join(home, "config.toml")) // Without settings it trusts nothing.
	return bytes.Contains(settings, []byte("<session-flags>"))
}

// inlineTOML writes a decoded JSON value, whose keys are plain words, on one line.
func inlineTOML(value any) string {
	var parts []string
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			parts = append(parts, inlineTOML(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			parts = append(parts, key+"="+inlineTOML(v[key]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	// Strings, numbers and booleans are written as in JSON.
	text, _ := json.Marshal(value)
	return string(text)
}
