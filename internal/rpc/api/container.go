package api

import (
	"io"
	"syscall"
)

// Calls on environments. Exec goes on in frames; see package wire.
const (
	CallEnvironment Call[EnvironmentRequest, Environment] = "env"
	CallExec        Call[ExecRequest, Empty]              = "exec"
)

// Execution is a caller's say in where commands run.
type Execution struct {
	// In is host, devcontainer, image:REF or container:NAME.
	In string `json:"in,omitempty"`
	// Priority, for a sandbox, is override or fallback.
	Priority string `json:"priority,omitempty"`
	// Network is that of the containers made from an image.
	Network string `json:"network,omitempty"`
	// TrustDevcontainer starts a devcontainer whose files the sandbox has changed.
	TrustDevcontainer bool `json:"trust_devcontainer,omitempty"`
	// Environ is the caller's environment, by which the container engine and the
	// devcontainer program are found. It is never recorded. Without it the
	// owner's is used.
	Environ []string `json:"environ,omitempty"`
}

// EnvironmentRequest asks where a command would run.
type EnvironmentRequest struct {
	Target
	In string `json:"in,omitempty"`
}

// The states of a devcontainer.
const (
	Detected = "detected"
	Running  = "running"
)

// Environment is where a command runs, and why.
type Environment struct {
	Environment string `json:"environment"`
	// Level is the rule that chose it, from 0 to 6; Reason says so in words.
	Level  int    `json:"level"`
	Reason string `json:"reason"`
	// State and Config, the path of its devcontainer.json, are for a devcontainer.
	State  string `json:"state,omitempty"`
	Config Text   `json:"config,omitempty"`
}

// TerminalSize is the size of a terminal.
type TerminalSize struct {
	Rows    uint `json:"rows"`
	Columns uint `json:"columns"`
}

// ExecRequest runs a command in the container that a step was given.
type ExecRequest struct {
	Sandbox   string `json:"sandbox"`
	Container string `json:"container"`
	// Step, if there is one, is not recorded until the command has been ended.
	Step    string `json:"step,omitempty"`
	Command []Text `json:"command"`
	// Dir is relative to the sandbox's root.
	Dir       Text          `json:"dir,omitempty"`
	Env       []Text        `json:"env,omitempty"`
	Terminal  *TerminalSize `json:"terminal,omitempty"`
	TimeoutMS int64         `json:"timeout_ms,omitempty"`
}

// Streams connect a command to its caller. Any may be nil.
type Streams struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Signals        <-chan syscall.Signal
	Resizes        <-chan TerminalSize
}

// Exited is how a command in a container ended.
type Exited struct {
	ExitCode int  `json:"exit_code"`
	TimedOut bool `json:"timed_out"`
}
