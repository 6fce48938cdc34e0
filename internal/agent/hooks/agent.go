// Package hooks connects coding agents to snapfs: it writes their settings, and
// turns the events that they send into calls on the store's owner.
package hooks

import (
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Claude Code's events for worktrees, which the client answers itself.
const (
	worktreeCreate = "WorktreeCreate"
	worktreeRemove = "WorktreeRemove"
)

// Agent is one coding agent's contract for hooks.
type Agent struct {
	// Name is as on the command line, and Advice what its user must still do.
	Name, Advice string

	// settings and localSettings are relative to the project.
	settings, localSettings string
	projectVariable         string
	// timeUnit is that of a hook's timeout in the settings.
	timeUnit time.Duration
	// emptyOutput is what a hook prints when it has nothing to tell the agent.
	emptyOutput string
	worktrees   bool
	events      []event
	// passive lists the tools that change no file themselves. That includes those
	// which start a subagent, whose own calls would all overlap them.
	passive string
}

type event struct {
	name  string
	means api.HookEvent
}

func agents() []Agent {
	return []Agent{{
		Name: "claude", Advice: "Claude Code records its calls from its next session on.",
		settings: ".claude/settings.json", localSettings: ".claude/settings.local.json",
		projectVariable: "CLAUDE_PROJECT_DIR", timeUnit: time.Second, worktrees: true,
		events: []event{
			{"SessionStart", api.HookPrepare},
			{"PreToolUse", api.HookBegin}, {"PostToolUse", api.HookEnd}, {"PostToolUseFailure", api.HookEnd},
			{"PermissionDenied", api.HookDenied},
			// An interrupt sends no Stop, so the next prompt must settle too.
			{"PostToolBatch", api.HookSettle}, {"UserPromptSubmit", api.HookSettle},
			{"Stop", api.HookSettle}, {"SubagentStop", api.HookSettle}, {"SessionEnd", api.HookQuit},
		},
		passive: "Read Glob Grep LS LSP WebFetch WebSearch ToolSearch Agent Task TodoWrite TaskCreate TaskUpdate TaskGet TaskList " +
			"TaskOutput BashOutput AskUserQuestion EnterPlanMode ExitPlanMode EnterWorktree ExitWorktree",
	}, {
		Name: "gemini", Advice: "Gemini CLI records its calls from its next session on, if it trusts this folder.",
		settings: ".gemini/settings.json", projectVariable: "GEMINI_PROJECT_DIR", timeUnit: time.Millisecond, emptyOutput: "{}\n",
		events: []event{
			{"SessionStart", api.HookPrepare},
			{"BeforeTool", api.HookBegin}, {"AfterTool", api.HookEnd},
			{"BeforeAgent", api.HookSettle}, {"AfterAgent", api.HookSettle}, {"SessionEnd", api.HookQuit},
		},
		passive: "read_file read_many_files list_directory glob grep_search search_file_content web_fetch google_web_search write_todos ask_user",
	}, {
		Name: "codex", Advice: "Codex runs these hooks only once you have reviewed and trusted them in it.",
		settings: ".codex/hooks.json", timeUnit: time.Second,
		events: []event{
			{"SessionStart", api.HookPrepare},
			{"PreToolUse", api.HookBegin}, {"PostToolUse", api.HookEnd},
			{"UserPromptSubmit", api.HookSettle}, {"Stop", api.HookSettle}, {"SubagentStop", api.HookSettle},
		},
		passive: "view_image update_plan spawn_agent wait_agent",
	}}
}

// Names lists the agents.
func Names() (names []string) {
	for _, a := range agents() {
		names = append(names, a.Name)
	}
	return names
}

// Find returns the agent of that name.
func Find(name string) (Agent, error) {
	if i := slices.Index(Names(), name); i >= 0 {
		return agents()[i], nil
	}
	return Agent{}, api.Errorf(api.ErrInvalid, "there is no agent named %s\nThe choices are: %s.", phrase.Quote(name), strings.Join(Names(), ", "))
}

// meaning translates an agent's event into ours, or into "" if it needs no action.
func (a Agent) meaning(name, tool string) api.HookEvent {
	i := slices.IndexFunc(a.events, func(e event) bool { return e.name == name })
	if i < 0 {
		return ""
	}
	means := a.events[i].means
	if slices.Contains(strings.Fields(a.passive), tool) {
		if means == api.HookEnd {
			return api.HookLook
		}
		return ""
	}
	return means
}
