package api

import "time"

// CallHook reports an event of a coding agent.
const CallHook Call[HookRequest, HookResult] = "hook"

// HookResult is the sandbox that the agent works in, where the event needs one.
type HookResult struct {
	Sandbox
	// Notice is what the model is to be told with a prompt.
	Notice string `json:"notice,omitempty"`
}

// HookEvent is what an agent's hook reports.
type HookEvent string

// The events of a [HookRequest].
const (
	// HookPrepare only finds the agent's sandbox, or makes one in place.
	HookPrepare HookEvent = "prepare"
	// HookBegin and HookEnd enclose a tool call.
	HookBegin HookEvent = "begin"
	HookEnd   HookEvent = "end"
	// HookLook is a whole call of a tool that changes no file.
	HookLook HookEvent = "look"
	// HookDenied says that a call which began never ran.
	HookDenied HookEvent = "denied"
	// HookSettle says that none of a worker's calls runs any more, and HookQuit
	// that none of the session's does.
	HookSettle HookEvent = "settle"
	HookQuit   HookEvent = "quit"
)

// HookRequest is one event. A session's events take effect in the order of
// their arrival, even if the caller does not stay for the answer.
type HookRequest struct {
	// Target's Cwd is the agent's. A sandbox's source does not stand for the
	// sandbox here: an agent that works in the source changes the source.
	Target
	Caller
	// Project is the directory that the agent was started in.
	Project Text      `json:"project,omitempty"`
	Event   HookEvent `json:"event"`
	Session string    `json:"session,omitempty"`
	// Worker names a subagent of the session.
	Worker string `json:"worker,omitempty"`
	Call   string `json:"call,omitempty"`
	// Guessed says that Call is made from the tool's input, for want of an id.
	Guessed    bool   `json:"guessed,omitempty"`
	Tool       string `json:"tool,omitempty"`
	Message    string `json:"message,omitempty"`
	ExitCode   int    `json:"exit_code,omitempty"`
	Incomplete bool   `json:"incomplete,omitempty"`
	// Deadline is when the agent goes on without the answer. A step whose begin
	// or end took longer is incomplete.
	Deadline time.Time `json:"deadline,omitzero"`
	// ExpiresMS is how long a call may stay open before it is given up.
	ExpiresMS int64 `json:"expires_ms,omitempty"`
	HookDetails
}

// HookDetails holds the fields that a daemon of the first release refuses.
type HookDetails struct {
	Agent string `json:"agent,omitempty"`
	// Digest is the same for each hook that reports one event of a tool call.
	Digest string `json:"digest,omitempty"`
	// ExistingOnly drops the event if no sandbox is there to record it.
	ExistingOnly bool `json:"existing_only,omitempty"`

	// Prompted says that the agent has got a prompt, whose first line is Prompt.
	// Continues says that no person wrote it, so that the turn goes on.
	Prompted  bool   `json:"prompted,omitempty"`
	Prompt    string `json:"prompt,omitempty"`
	Continues bool   `json:"continues,omitempty"`
	// Replied says that the agent has finished its answer.
	Replied bool `json:"replied,omitempty"`

	// Files lists the files that the call names.
	Files []HookFile `json:"files,omitempty"`
	// Exclusive marks a call that writes only its Files, and never runs beside
	// another call of its worker.
	Exclusive bool `json:"exclusive,omitempty"`
	// Returned lists earlier calls whose results the model has had.
	Returned []string `json:"returned,omitempty"`
	// Background says, of an end, that the command goes on. Of a begin it says that
	// the command does so if no end comes.
	Background bool `json:"background,omitempty"`
	// ExitUnknown says that the agent does not tell how the call ended.
	ExitUnknown bool `json:"exit_unknown,omitempty"`
}

// HookFile is a file as the agent sees it.
type HookFile struct {
	// Path is absolute, with symlinks resolved.
	Path Text `json:"path"`
	// Stamp changes when the file does. It is empty if there is no such file.
	Stamp string `json:"stamp,omitempty"`
}

// HookState says whether one agent's hooks work in a project.
type HookState struct {
	Agent     string    `json:"agent"`
	LastHeard time.Time `json:"last_heard,omitzero"`
	// Problem says why they cannot fire, and Fix what to do. Only the command line
	// sets these, since they depend on the user's directory and variables.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
}

// HookFailure is a hook that did not do its work.
type HookFailure struct {
	Time    time.Time `json:"time"`
	Sandbox string    `json:"sandbox,omitempty"`
	Dir     Text      `json:"dir"`
	Message string    `json:"message"`
}
