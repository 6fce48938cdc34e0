package toolrun

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
)

// A coding agent can hand its tools to a server that lasts between its sessions. One
// that was started outside a run changes the real files, and one that was started
// inside would take later sessions into the sandbox. So under a run, agents use none.

// serverRule says how to keep one agent from using a server.
type serverRule struct {
	// flags go before the agent's own arguments.
	flags []string
	// refused are the flags and subcommands that cannot do without a server.
	refused []string
	// instead tells the user what to do without them.
	instead string
}

// Every command of a run gets these, since a shell or a script may start an agent.
const (
	// noClaudeServer switches off Claude Code's background sessions.
	noClaudeServer = "CLAUDE_CODE_DISABLE_AGENT_VIEW=1"
	// noCodexServer chooses Codex's own process for its tools. With any choice made
	// there, Codex neither uses its shared server nor starts one.
	noCodexServer = "CODEX_EXEC_SERVER_URL="
)

// ruleFor returns the rule for a program, if it is an agent.
func ruleFor(program string) (serverRule, bool) {
	switch filepath.Base(program) {
	case "claude":
		return serverRule{
			refused: []string{"--bg", "--background", "--tmux", "--cloud", "--environment"},
			instead: "Leave that out. To work in the background, give it -p, and end the line with &.",
		}, true
	case "codex":
		return serverRule{flags: []string{"--no-daemon"}, refused: []string{"--remote", "--cloud"}, instead: "Leave that out."}, true
	case "opencode":
		return serverRule{refused: []string{"attach", "--attach"}, instead: "Leave that out."}, true
	case "gemini":
		return serverRule{}, true
	}
	return serverRule{}, false
}

// RefuseAgentServer fails if a command asks a coding agent to use a server.
func RefuseAgentServer(command []string) error {
	rule, _ := ruleFor(command[0])
	for i, arg := range ownArguments(command) {
		word, _, _ := strings.Cut(arg, "=")
		if slices.Contains(rule.refused, word) && (i == 0 || strings.HasPrefix(word, "-")) {
			return api.Errorf(api.ErrInvalid, "\"%s %s\" would run the agent's tools in a server outside the sandbox, so it was not started\n%s",
				filepath.Base(command[0]), word, rule.instead)
		}
	}
	return nil
}

// ownArguments returns a command's arguments up to "--", after which all is text.
func ownArguments(command []string) []string {
	if end := slices.Index(command, "--"); end > 0 {
		return command[1:end]
	}
	return command[1:]
}

// containAgent keeps an agent's tools in the run, and ends all that it started with it.
func containAgent(spec *hostrun.Spec) {
	spec.Env = append(spec.Env, noClaudeServer, noCodexServer)
	rule, isAgent := ruleFor(spec.Command[0])
	if !isAgent {
		return
	}
	spec.EndLeftover = true
	for _, flag := range rule.flags {
		if !slices.Contains(ownArguments(spec.Command), flag) {
			spec.Command = slices.Insert(spec.Command, 1, flag)
		}
	}
}
