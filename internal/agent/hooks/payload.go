package hooks

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/term"
)

const (
	maxPayload = 64 << 20
	// maxDescription keeps a tool's input, which may be a whole file, out of the store.
	maxDescription = 100
)

// payload is what an agent sends. A tool's input and response have any shape.
type payload struct {
	Event       string `json:"hook_event_name"`
	Session     string `json:"session_id"`
	Worker      string `json:"agent_id"`
	Cwd         string `json:"cwd"`
	Tool        string `json:"tool_name"`
	Call        string `json:"tool_use_id"`
	Input       any    `json:"tool_input"`
	Response    any    `json:"tool_response"`
	Error       any    `json:"error"`
	Interrupted bool   `json:"is_interrupt"`
	Name        string `json:"name"`
	Worktree    string `json:"worktree_path"`
	Prompt      string `json:"prompt"`
	Transcript  string `json:"transcript_path"`
	// Exit is sent only by the plugin for opencode.
	Exit *int `json:"exit_code"`
	// Timestamp tells Gemini CLI's calls apart, which have no id.
	Timestamp any `json:"timestamp"`
}

func readPayload(r io.Reader) (p payload, err error) {
	limited := &io.LimitedReader{R: r, N: maxPayload}
	if err = json.NewDecoder(limited).Decode(&p); err != nil {
		_, _ = io.Copy(io.Discard, r) // spares the agent a broken pipe
	}
	switch {
	case err != nil && limited.N == 0:
		err = fmt.Errorf("it is larger than %d MiB", maxPayload>>20)
	case err == nil && p.Event == "":
		err = errors.New("it has no hook_event_name")
	}
	if err != nil {
		return payload{}, fmt.Errorf("cannot read the agent's event: %w", err)
	}
	return p, nil
}

// fill adds what the payload says of a tool call.
func (p payload) fill(req *api.HookRequest) {
	req.Session, req.Worker, req.Call = p.Session, p.Worker, p.Call
	if p.Tool == "" {
		return
	}
	req.Tool = short(p.Tool)
	req.Message = short(strings.TrimSuffix(p.Tool+": "+p.subject(), ": "))
	req.ExitCode, req.Incomplete = p.exitCode(), p.Interrupted
	req.Guessed = p.Call == ""
	if req.Guessed {
		req.Call = digest(p.Tool, p.Input)
	}
	req.Digest = digest(p.Event, p.Timestamp)
	if req.Event == api.HookEnd && p.inBackground() && req.ExitCode == 0 {
		req.Background, req.ExitUnknown = true, true
	}
}

func digest(values ...any) string {
	sum := fnv.New64a()
	_ = json.NewEncoder(sum).Encode(values) // they were JSON a moment ago
	return fmt.Sprintf("%x", sum.Sum64())
}

// fillPrompt adds what the payload says of a prompt.
func (p payload) fillPrompt(req *api.HookRequest) {
	line, _, _ := strings.Cut(strings.TrimSpace(p.Prompt), "\n")
	// A subagent's prompt is written by the agent.
	req.Prompted, req.Prompt = p.Worker == "", short(line)
	// Claude Code reports the end of a background task as if it were a prompt.
	req.Continues = strings.HasPrefix(line, "<task-notification>")
}

// inBackground reports whether a call that has ended left its command running.
func (p payload) inBackground() bool {
	for _, name := range []string{"run_in_background", "is_background", "background"} {
		if field(p.Input, name) == true {
			return true
		}
	}
	return text(p.Response, "backgroundTaskId") != ""
}

func short(text string) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.ToValidUTF8(line[:min(len(line), 4*maxDescription)], "")
	if rest != "" {
		line += " …"
	}
	return term.Truncate(line, maxDescription)
}

func field(object any, name string) any {
	fields, _ := object.(map[string]any)
	return fields[name]
}

func text(object any, names ...string) (found string) {
	for _, name := range names {
		value, _ := field(object, name).(string)
		found = cmp.Or(found, strings.TrimSpace(value))
	}
	return found
}

// subject says what a call is about: its files, or its command.
func (p payload) subject() string {
	files := p.editedFiles()
	if len(files) == 0 && !p.isPatch() {
		return cmp.Or(text(p.Input, "command", "pattern", "url", "query", "description"), p.relative(text(p.Input, "path", "dir_path")))
	}
	for i, file := range files {
		files[i] = p.relative(file)
	}
	return strings.Join(files, ", ")
}

func (p payload) relative(file string) string {
	if rel, err := filepath.Rel(p.Cwd, file); err == nil && filepath.IsAbs(file) && filepath.IsLocal(rel) {
		return rel
	}
	return file
}

// exitCode is the command's own where the agent tells it, and else 1 for a
// failure. Agents tell it only in prose: Claude Code at the start of its error,
// and Gemini CLI in a line after the output.
func (p payload) exitCode() (code int) {
	if p.Exit != nil {
		return *p.Exit
	}
	if failure, _ := p.Error.(string); failure != "" {
		_, _ = fmt.Sscanf(failure, "Exit code %d", &code)
	} else if said := text(p.Response, "llmContent"); p.Tool == "run_shell_command" {
		if i := strings.LastIndex(said, "\nExit Code: "); i >= 0 {
			_, _ = fmt.Sscanf(said[i+1:], "Exit Code: %d", &code)
		}
	}
	if code == 0 && (p.Event == "PostToolUseFailure" || field(p.Response, "error") != nil && field(p.Response, "llmContent") != nil) {
		return 1
	}
	return code
}
