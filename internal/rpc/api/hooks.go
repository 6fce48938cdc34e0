package api

import "time"

// CallHook reports an event of a coding agent. Its result is the sandbox that
// the agent works in, where the event needs one.
const CallHook Call[HookRequest, Sandbox] = "hook"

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
}

// HookFailure is a hook that did not do its work.
type HookFailure struct {
	Time    time.Time `json:"time"`
	Sandbox string    `json:"sandbox,omitempty"`
	Dir     Text      `json:"dir"`
	Message string    `json:"message"`
}
