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
		sum := fnv.New64a()
		_ = json.NewEncoder(sum).Encode([]any{p.Tool, p.Input}) // it was JSON a moment ago
		req.Call = fmt.Sprintf("%x", sum.Sum64())
	}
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
	if file := text(p.Input, "file_path", "notebook_path"); file != "" {
		return p.relative(file)
	}
	if p.Tool != "apply_patch" {
		return text(p.Input, "command", "pattern", "url", "query", "description", "path", "dir_path")
	}
	var files []string
	for line := range strings.Lines(text(p.Input, "command", "patch", "input")) {
		if head, file, ok := strings.Cut(line, " File: "); ok && strings.HasPrefix(head, "*** ") {
			files = append(files, p.relative(strings.TrimSpace(file)))
		}
	}
	return strings.Join(files, ", ")
}

func (p payload) relative(file string) string {
	if rel, err := filepath.Rel(p.Cwd, file); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return file
}

// exitCode is the command's own where the agent tells it, and else 1 for a
// failure. Agents tell it only in prose: Claude Code at the start of its error,
// and Gemini CLI in a line after the output.
func (p payload) exitCode() (code int) {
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
