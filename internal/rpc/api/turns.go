package api

import "time"

// CallTurns lists a sandbox's turns, oldest first. The request's paths and limit
// choose turns as they choose checkpoints for [CallLog].
const CallTurns Call[LogRequest, []Turn] = "turns"

// LastTurn names the newest turn, wherever a turn's number is asked for.
const LastTurn = "last"

// Turn is a prompt and the steps that answer it. A prompt that led to no tool call
// is not a turn.
type Turn struct {
	// Number counts from 1.
	Number int    `json:"number"`
	Agent  string `json:"agent"`
	// Prompt is the first line, cut short. It is empty if prompts are not recorded,
	// and for a turn that was pulled.
	Prompt string `json:"prompt"`
	// First and Last are the checkpoints of its first and last step. Checkpoints
	// that are not the turn's may lie between them.
	First int `json:"first"`
	Last  int `json:"last"`
	Steps int `json:"steps"`
	// Time is when its first step was recorded.
	Time time.Time `json:"time"`
	// Summary sums up its changes, if that was asked for.
	Summary *Summary `json:"summary,omitempty"`
}
