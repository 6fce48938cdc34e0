package engine

import (
	"errors"
	"fmt"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// errNoneHere marks the failure to find a sandbox by working directory.
var errNoneHere = errors.New("no sandbox holds this directory")

// choose finds the sandbox that a call means.
func (e *Engine) choose(t api.Target) (*sandbox, error) {
	if t.Sandbox != "" {
		name, _, byID := strings.Cut(t.Sandbox, idMark)
		e.mu.Lock()
		s := e.sandboxes[name]
		e.mu.Unlock()
		if s == nil || byID && s.id() != t.Sandbox {
			return nil, api.Errorf(api.ErrNotFound, "there is no sandbox named %s\n\"snapfs ls\" lists them.", phrase.Quote(t.Sandbox))
		}
		return s, nil
	}
	var holding, ofSource []*sandbox
	for _, s := range e.all() {
		if s.forAgent() {
			continue // it never takes the place of one that the user made
		}
		if abspath.Within(string(t.Cwd), s.path()) {
			if len(holding) > 0 && len(s.path()) > len(holding[0].path()) {
				holding = nil // the innermost wins
			}
			if len(holding) == 0 || s.path() == holding[0].path() {
				holding = append(holding, s)
			}
		} else if abspath.Within(string(t.Cwd), s.source()) {
			ofSource = append(ofSource, s)
		}
	}
	if len(holding) == 0 {
		holding = ofSource
	}
	switch len(holding) {
	case 0:
		if s := e.standingAt(string(t.Cwd)); s != nil {
			return s, nil
		}
		return nil, api.Errorf(api.ErrNotFound,
			"%w\nName one with -s NAME (\"snapfs ls\" lists them), or make one with \"snapfs mount DIR\".", errNoneHere)
	case 1:
		return holding[0], nil
	}
	lines := make([]string, len(holding))
	for i, s := range holding {
		lines[i] = fmt.Sprintf("%s  %s", s.name, phrase.Quote(s.path()))
	}
	return nil, api.Errorf(api.ErrAmbiguous, "%d sandboxes belong to this directory%s\nChoose one with -s NAME or SNAPFS_SANDBOX.",
		len(holding), bullets(lines))
}
