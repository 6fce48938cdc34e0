package bench

import (
	"context"
	"encoding/json"
	"fmt"
)

// hook times the two hooks that an agent calls around a tool, but not the tool.
func (l *lab) hook(ctx context.Context) error {
	dir, err := l.copyOf(ctx, l.project)
	if err != nil {
		return err
	}
	s := l.newStore()
	s.shell.dir = dir
	e, calls := newEditor(dir, l.project), 0
	send := func(event string) (seconds float64, err error) {
		payload, _ := json.Marshal(map[string]any{ // strings always encode
			"session_id": "bench", "cwd": dir, "hook_event_name": event, "tool_use_id": fmt.Sprint("call", calls),
			"tool_name": "Bash", "tool_input": map[string]string{"command": "edit"},
		})
		sh := s.shell
		sh.stdin = string(payload)
		return stopwatch(sh.job(ctx, "hook", "claude", "--deadline", "10m"))
	}
	call := func() (before, after float64, err error) {
		calls++
		if before, err = send("PreToolUse"); err == nil {
			err = e.edit()
		}
		if err == nil {
			after, err = send("PostToolUse")
		}
		return before, after, err
	}
	// The first call imports the project.
	if _, _, err := call(); err != nil {
		return err
	}
	entrants := []entrant{{name: bySnapfs, turn: func() error {
		before, after, err := call()
		l.report.add(Key{Work: workHook, Contestant: bySnapfs}, unitSeconds, after)
		l.report.add(Key{Work: workHook, Contestant: byBothHooks}, unitSeconds, before+after)
		return err
	}}}
	if git, err := l.gitKeeper(ctx, l.project); err != nil {
		l.skip(byGit, err)
	} else {
		entrants = append(entrants, l.afterEdit(newEditor(git.dir, l.project).edit, Key{Work: workHook, Contestant: byGit}, git.checkpoint))
	}
	if err := l.race(ctx, entrants...); err != nil {
		return err
	}
	// A hook succeeds whatever happens, so only the log shows that it did its work.
	return s.checkSteps(ctx, calls)
}
