package bench

import (
	"context"
	"encoding/json"
	"fmt"
)

// hook times the two hooks that an agent calls around a tool, but not the tool.
func (l *lab) hook(ctx context.Context) error {
	projects, err := l.wholeAndTenfold(ctx)
	if err != nil {
		return err
	}
	var entrants []entrant
	var agents []*agent
	for _, p := range projects {
		a, err := l.newAgent(ctx, p)
		if err != nil {
			return err
		}
		agents = append(agents, a)
		entrants = append(entrants, entrant{name: bySnapfs, least: l.Effort.Rounds / 5, turn: func() error {
			before, after, err := a.call(ctx)
			l.report.add(Key{workHook, bySnapfs, p.size}, unitSeconds, after)
			l.report.add(Key{workHook, byBothHooks, p.size}, unitSeconds, before+after)
			return err
		}})
		git, err := l.gitKeeper(ctx, p)
		if err != nil {
			l.skip(byGit, err)
			continue
		}
		entrants = append(entrants, l.afterEdit(newEditor(git.dir, p).edit, Key{workHook, byGit, p.size}, git.checkpoint))
	}
	if err := l.race(ctx, entrants...); err != nil {
		return err
	}
	// A hook succeeds whatever happens, so only the log shows that it did its work.
	for _, a := range agents {
		if err := a.store.checkSteps(ctx, a.calls); err != nil {
			return err
		}
	}
	return nil
}

// agent edits a copy of a project in place, and reports that as Claude Code does.
type agent struct {
	store  store
	editor *editor
	calls  int
}

// newAgent also makes the first call, which imports the project.
func (l *lab) newAgent(ctx context.Context, p project) (*agent, error) {
	dir, err := l.copyOf(ctx, p)
	if err != nil {
		return nil, err
	}
	a := &agent{store: l.newStore(), editor: newEditor(dir, p)}
	a.store.shell.dir = dir
	_, _, err = a.call(ctx)
	return a, err
}

// call makes one tool call, and returns the seconds that each of its hooks took.
func (a *agent) call(ctx context.Context) (before, after float64, err error) {
	a.calls++
	if before, err = a.send(ctx, "PreToolUse"); err != nil {
		return 0, 0, err
	}
	if err := a.editor.edit(); err != nil {
		return 0, 0, err
	}
	after, err = a.send(ctx, "PostToolUse")
	return before, after, err
}

func (a *agent) send(ctx context.Context, event string) (seconds float64, err error) {
	payload, _ := json.Marshal(map[string]any{ // strings always encode
		"session_id": "bench", "cwd": a.editor.dir, "hook_event_name": event, "tool_use_id": fmt.Sprint("call", a.calls),
		"tool_name": "Bash", "tool_input": map[string]string{"command": "edit"},
	})
	sh := a.store.shell
	sh.stdin = string(payload)
	return stopwatch(sh.job(ctx, "hook", "claude", "--deadline", "10m"))
}
