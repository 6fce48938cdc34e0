package history

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// ForkedFrom names the sandbox that this one is a fork of, or returns "". Every release
// has recorded that only in the first checkpoint's message: "fork of NAME[ at REV]".
func (h *History) ForkedFrom() (string, error) {
	first, err := h.rec.Trees.Ancestor(h.rec.Head(), 0)
	if err != nil {
		return "", err
	}
	rest, isFork := strings.CutPrefix(first.Message, "fork of ")
	if !isFork {
		return "", nil
	}
	name, _, _ := strings.Cut(rest, " ")
	return name, nil
}

// NewestStep describes the newest step, or returns nil if there is none.
func (h *History) NewestStep() (*api.Checkpoint, error) {
	for c, err := range h.rec.Trees.History(h.rec.Head()) {
		if err != nil {
			return nil, err
		}
		if c.Step != nil {
			return new(h.Describe(c)), nil
		}
	}
	return nil, nil
}
