// Package agents runs the real coding agents against a scripted model.
//
// Each agent is the copy that scripts/dependencies.txt pins. It gets a new home, made-up
// keys, and a network that has nothing but loopback.
package agents
