package engine

import (
	"context"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// Check looks for damage: in the packs, and in all that sandboxes need.
func (e *Engine) Check(ctx context.Context, req api.CheckRequest) (api.Checked, error) {
	return call(ctx, e, "check the store", func(ctx context.Context) (out api.Checked, err error) {
		if req.Repair {
			if out.Repairs, err = e.repair(ctx); err != nil {
				return out, err
			}
		}
		// A repair has just read everything.
		problems, err := e.store.Check(ctx, req.ReadData && !req.Repair)
		if err != nil {
			return out, err
		}
		out.Problems = []api.Problem{}
		for _, p := range problems {
			out.Problems = append(out.Problems, api.Problem{Text: p.String()})
		}
		t := e.newTracer(ctx, e.has)
		for _, s := range e.all() {
			found, err := s.check(t)
			if err != nil {
				return out, err
			}
			out.Problems = append(out.Problems, found...)
			if out.Sandboxes++; s.unreadable == nil {
				out.Checkpoints += s.head().Number + 1
			}
			if req.Repair && len(found) > 0 {
				s.noteWaysOut(ctx, found)
			}
		}
		return out, nil
	})
}

// check says which of the sandbox's checkpoints and paths need an object that
// is known to be lost.
func (s *sandbox) check(t *tracer) (problems []api.Problem, err error) {
	known := map[[2]string]int{} // the index in problems
	clear(t.seen)                // another sandbox may have the same history
	t.failed = func(path string, err error) error {
		key := [2]string{path, err.Error()}
		if _, ok := known[key]; !ok {
			known[key] = len(problems)
			problems = append(problems, api.Problem{Text: err.Error(), Sandbox: s.name, Path: api.Text(path)})
		}
		if p := &problems[known[key]]; t.number == notInHistory {
			p.Present = true
		} else {
			p.Checkpoints = append(p.Checkpoints, t.number)
		}
		return nil
	}
	if s.unreadable != nil {
		return []api.Problem{{Text: "its record cannot be read: " + s.unreadable.Error(), Sandbox: s.name}}, nil
	}
	if h, ok := s.e.store.Ref(sandboxRefs + s.name); ok {
		if err := s.e.has(h); err != nil {
			problems = append(problems, api.Problem{Text: "its record: " + err.Error(), Sandbox: s.name})
		}
	}
	err = t.state(s.now())
	for i := range problems {
		slices.Sort(problems[i].Checkpoints)
		problems[i].Checkpoints = slices.Compact(problems[i].Checkpoints)
	}
	return problems, err
}
