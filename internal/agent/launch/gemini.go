package launch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// geminiMark is set in a session of "snapfs agent". Gemini CLI never keeps a variable
// with its own prefix from a hook.
const geminiMark = "GEMINI_CLI_SNAPFS_AGENT"

// hookGemini passes the hooks as an extension in the user's home, since Gemini CLI takes
// further settings only from root. The extension stays, and is idle in other sessions.
func (s *Session) hookGemini(config []byte) error {
	home := cmp.Or(os.Getenv("GEMINI_CLI_HOME"), os.Getenv("HOME"))
	if home == "" {
		return errors.New("HOME is not set")
	}
	var settings struct {
		Hooks map[string][]map[string][]map[string]any `json:"hooks"`
	}
	if err := json.Unmarshal(config, &settings); err != nil {
		return err
	}
	for _, groups := range settings.Hooks {
		for _, group := range groups {
			for _, hook := range group["hooks"] {
				command, _ := hook["command"].(string)
				hook["command"] = `test -z "$` + geminiMark + `" || ` + command
			}
		}
	}
	guarded, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	s.Env = append(s.Env, geminiMark+"=1")

	const hooksFile = "hooks/hooks.json"
	dir := filepath.Join(home, ".gemini", "extensions", "snapfs-agent")
	old, err := os.ReadFile(filepath.Join(dir, hooksFile))
	if bytes.Equal(old, guarded) {
		return nil
	}
	if err != nil {
		s.Advice = "added an extension to Gemini CLI, in " + phrase.Quote(dir) + "\nIt holds the hooks, and does nothing in sessions that snapfs did not start."
	}
	return writeFiles(dir, map[string][]byte{
		"gemini-extension.json": []byte(`{"name":"snapfs-agent","version":"1"}`),
		hooksFile:               guarded,
	})
}
