// Package launch readies a coding agent for one session in a sandbox. It gives the
// agent its hooks in a way that leaves the files of the project as they are. Package
// toolrun then runs it.
package launch

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	"github.com/tailscale/hujson"

	"github.com/snapfs-go/snapfs/internal/agent/hooks"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Session is how to start an agent with its hooks.
type Session struct {
	Command []string
	// Env holds further variables, as NAME=VALUE.
	Env []string
	// Advice, unless empty, is what the user must know of the hooks.
	Advice string

	// dir holds the files that the agent is told to read.
	dir string
}

// New prepares a session of the agent with the user's arguments. The caller must close it.
func New(agent hooks.Agent, args []string) (*Session, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// The hooks name no store, which they learn from the run. So they are the same
	// in every session, and an agent that was told to trust them goes on doing so.
	config, err := agent.Config(hooks.Setup{Program: self, Deadline: hooks.DefaultDeadline})
	if err != nil {
		return nil, err
	}
	s := &Session{Command: append([]string{agent.Name}, args...)}
	if s.dir, err = os.MkdirTemp("", "snapfs-agent-"); err != nil {
		return nil, fmt.Errorf("cannot write the agent's hooks: %w", err)
	}
	switch agent.Name {
	case "claude":
		err = s.hookClaude(config)
	case "codex":
		err = s.hookCodex(config)
	case "gemini":
		err = s.hookGemini(config)
	case "opencode":
		err = s.hookOpencode(config)
	default:
		err = api.Errorf(api.ErrUnsupported, "there is no way to pass them; install them, and use \"snapfs run --no-step\"")
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot give %s its hooks: %w", agent.Name, err)
	}
	return s, nil
}

// Close removes the session's files.
func (s *Session) Close() { _ = os.RemoveAll(s.dir) } // They are only temporary.

// writeFiles writes files, by their paths relative to dir.
func writeFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// hookClaude passes the hooks as a plugin. A second --settings would replace the user's.
func (s *Session) hookClaude(config []byte) error {
	s.Command = slices.Insert(s.Command, 1, "--plugin-dir="+s.dir)
	return writeFiles(s.dir, map[string][]byte{
		".claude-plugin/plugin.json": []byte(`{"name":"snapfs"}`),
		"hooks/hooks.json":           config,
	})
}

// hookOpencode adds a plugin to the settings that opencode takes from a variable.
func (s *Session) hookOpencode(plugin []byte) error {
	const variable, file = "OPENCODE_CONFIG_CONTENT", "snapfs.js"
	settings := map[string]any{}
	if text := os.Getenv(variable); text != "" {
		plain, err := hujson.Standardize([]byte(text))
		if err != nil || json.Unmarshal(plain, &settings) != nil || settings == nil {
			return fmt.Errorf("%s is not a JSON object; mend it or unset it", variable)
		}
	}
	plugins, _ := settings["plugin"].([]any)
	address := url.URL{Scheme: "file", Path: filepath.Join(s.dir, file)}
	settings["plugin"] = append(plugins, address.String())
	text, err := json.Marshal(settings)
	if err != nil {
		return err
	}
	s.Env = append(s.Env, variable+"="+string(text))
	return writeFiles(s.dir, map[string][]byte{file: plugin})
}
