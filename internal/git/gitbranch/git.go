package gitbranch

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// runner runs git in one repository. The first error sticks: later commands do
// nothing and give nothing, so a caller checks err before it acts on an answer.
type runner struct {
	ctx     context.Context
	program string
	dir     string
	env     []string
	// settings are as NAME=VALUE, and override the repository's.
	settings []string
	// err is shared by the runners of one plan.
	err *error
}

func (r runner) fail(err error) { *r.err = cmp.Or(*r.err, err) }

func (r runner) failed() bool { return *r.err != nil }

// with returns a runner that has more variables.
func (r runner) with(variables ...string) runner {
	r.env = slices.Concat(r.env, variables)
	return r
}

// answer is how a command ended.
type answer struct {
	out, complaint string
	status         int
}

// try runs a command whose exit status is the caller's to judge.
func (r runner) try(input io.Reader, args ...string) answer {
	if r.failed() {
		return answer{status: -1}
	}
	var options []string
	for _, setting := range r.settings {
		options = append(options, "-c", setting)
	}
	var stdout, stderr bytes.Buffer
	cmd := environ.Command(r.ctx, r.dir, r.env, r.program, append(options, args...)...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = input, &stdout, &stderr
	// On SIGTERM git removes its locks.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 5 * time.Second
	err := cmd.Run()
	status := cmd.ProcessState.ExitCode()
	if status < 0 || status == 0 && err != nil {
		r.fail(fmt.Errorf("git %s: %w", args[0], cmp.Or(r.ctx.Err(), err)))
	}
	return answer{stdout.String(), strings.TrimSpace(stderr.String()), status}
}

// raw runs a command that may end with a status up to highest, and returns all that it printed.
func (r runner) raw(highest int, input string, args ...string) answer {
	a := r.try(strings.NewReader(input), args...)
	if a.status > highest {
		r.fail(fmt.Errorf("git %s: %s", args[0], phrase.Quote(a.complaint)))
	}
	return a
}

// run runs a command that must succeed, and returns its output without the final newline.
func (r runner) run(input string, args ...string) string {
	return strings.TrimSuffix(r.raw(0, input, args...).out, "\n")
}

// contains reports whether the history of tip holds the commit id. Every history holds "".
func (r runner) contains(tip, id string) bool {
	if id == "" || tip == "" || id == tip {
		return id == "" || id == tip
	}
	return r.raw(1, "", "merge-base", "--is-ancestor", id, tip).status == 0
}

// fields splits output whose fields each end in NUL.
func fields(out string) []string {
	if out == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")
}

// terminated ends each item with NUL, for a command's input.
func terminated(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}

// usersVariables returns those of the caller's variables that say who the user is
// and where their settings are. Others, such as GIT_DIR, would lead git astray.
func usersVariables(environ []string) []string {
	prefixes := []string{"HOME=", "XDG_CONFIG_HOME=", "TZ=", "EMAIL=", "GIT_AUTHOR_", "GIT_COMMITTER_", "GIT_CONFIG_", "GIT_ATTR_NOSYSTEM="}
	kept := []string{"LC_ALL=C", "GIT_NO_REPLACE_OBJECTS=1", "GIT_NO_LAZY_FETCH=1"}
	for _, variable := range environ {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			kept = append(kept, variable)
		}
	}
	return kept
}
