package snapfs

import (
	"cmp"
	"context"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// LastTurn names the newest turn.
const LastTurn = api.LastTurn

// Turn is a prompt, and the steps with which a coding agent answered it. The agent's
// hooks record it.
type Turn struct {
	// Number counts from 1.
	Number int
	Agent  string
	// Prompt is the first line, cut short, or "" if it was not kept.
	Prompt string
	// First and Last are the numbers of the checkpoints of its first and last step.
	First, Last int
}

// Turns lists the sandbox's turns, oldest first. [DiffOptions] can choose one's changes.
func (s *Sandbox) Turns(ctx context.Context) ([]Turn, error) {
	turns, err := s.store.engine.Turns(ctx, api.LogRequest{Target: s.target})
	return convertAll(turns, func(t api.Turn) Turn {
		return Turn{Number: t.Number, Agent: t.Agent, Prompt: t.Prompt, First: t.First, Last: t.Last}
	}), err
}

// UndoTurn takes back all of a turn and keeps all other work, or with [ErrConflict]
// changes nothing. turn is a number or [LastTurn]; "" is the last too.
func (s *Sandbox) UndoTurn(ctx context.Context, turn string) (Outcome, error) {
	return outcomeOf(s.store.engine.Undo(ctx, api.UndoRequest{Target: s.target, Turn: cmp.Or(turn, LastTurn)}))
}
