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
	// Name is as on the command line, Title as in a sentence, and Advice what its user
	// must still do.
	Name, Title, Advice string

	// settings and localSettings are relative to the project.
	settings, localSettings string
	user                    userPlace
	projectVariable         string
	// startDirOnly says that it reads a project's settings only in the directory
	// where it starts.
	startDirOnly bool
	// plugin says that its settings are a whole file of snapfs's own.
	plugin bool
	// needsTrust says that it skips hooks which the user has not trusted in it.
	needsTrust bool
	// trustsFolders says that it skips hooks in a folder which the user has not trusted.
	trustsFolders bool
	// offSwitch is the setting that turns all of its hooks off.
	offSwitch setting
	// timeUnit is that of a hook's timeout in the settings.
	timeUnit time.Duration
	// emptyOutput is what a hook prints when it has nothing to tell the agent.
	emptyOutput string
	worktrees   bool
	events      []event
	// prompt is the event of a new prompt, and reply that of a finished answer.
	prompt, reply string
	// amend, if not nil, adds what only this agent needs to the request for a call.
	amend func(payload, *api.HookRequest)
	// passive lists the tools that change no file themselves. That includes those
	// which start a subagent, whose own calls would all overlap them.
	passive string
}

// setting is a key, with dots between its parts, and its value in JSON.
type setting struct{ key, value string }

type event struct {
	name  string
	means api.HookEvent
}

func agents() []Agent {
	return []Agent{{
		Name: "claude", Title: "Claude Code", Advice: "Claude Code records its calls from its next session on.",
		settings: ".claude/settings.json", localSettings: ".claude/settings.local.json",
		projectVariable: "CLAUDE_PROJECT_DIR", timeUnit: time.Second, worktrees: true,
		user: userPlace{"CLAUDE_CONFIG_DIR", ".claude", "settings.json"}, startDirOnly: true,
		offSwitch: setting{"disableAllHooks", "true"}, prompt: "UserPromptSubmit", reply: "Stop",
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
		Name: "gemini", Title: "Gemini CLI", Advice: "Gemini CLI records its calls from its next session on, in folders that it trusts.",
		settings: ".gemini/settings.json", projectVariable: "GEMINI_PROJECT_DIR", timeUnit: time.Millisecond, emptyOutput: "{}\n",
		user: userPlace{"GEMINI_CLI_HOME", "", ".gemini/settings.json"}, startDirOnly: true, trustsFolders: true,
		offSwitch: setting{"hooksConfig.enabled", "false"}, prompt: "BeforeAgent", reply: "AfterAgent",
		events: []event{
			{"SessionStart", api.HookPrepare},
			{"BeforeTool", api.HookBegin}, {"AfterTool", api.HookEnd},
			{"BeforeAgent", api.HookSettle}, {"AfterAgent", api.HookSettle}, {"SessionEnd", api.HookQuit},
		},
		passive: "read_file read_many_files list_directory glob grep_search search_file_content web_fetch google_web_search write_todos ask_user " +
			"invoke_agent complete_task delegate_to_agent codebase_investigator generalist cli_help",
	}, {
		Name: "codex", Title: "Codex", Advice: "Codex skips these hooks until you trust them: start codex, and enter /hooks.",
		settings: ".codex/hooks.json", timeUnit: time.Second,
		user: userPlace{"CODEX_HOME", ".codex", "hooks.json"}, needsTrust: true,
		prompt: "UserPromptSubmit", reply: "Stop", amend: fillCodex,
		events: []event{
			{"SessionStart", api.HookPrepare},
			{"PreToolUse", api.HookBegin}, {"PostToolUse", api.HookEnd},
			{"UserPromptSubmit", api.HookSettle}, {"Stop", api.HookSettle}, {"SubagentStop", api.HookSettle},
		},
		passive: "view_image update_plan spawn_agent wait_agent",
	}, {
		// These events are those that the plugin, opencode.js, sends.
		Name: "opencode", Title: "opencode", Advice: "opencode records its calls from its next start on.",
		settings: ".opencode/plugins/snapfs.js", plugin: true,
		user: userPlace{"XDG_CONFIG_HOME", ".config", "opencode/plugins/snapfs.js"}, prompt: "prompt", reply: "idle",
		events: []event{
			// A prompt may be queued while a call runs, so it settles nothing.
			{"start", api.HookPrepare}, {"prompt", api.HookPrepare},
			{"before", api.HookBegin}, {"after", api.HookEnd}, {"idle", api.HookSettle},
		},
		// The tool execute runs a script whose own calls are reported.
		passive: "read glob grep list lsp webfetch websearch codesearch todowrite todoread question skill task subagent execute",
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
