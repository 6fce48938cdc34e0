package toolenv

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// ErrUnknownShell says that snapfs does not know how to change a shell's prompt.
var ErrUnknownShell = errors.New("snapfs cannot change this shell's prompt")

// Each script reads the user's own start-up file, and then puts $_snapfs_mark before
// the prompt. Where it can, it does so at every prompt, since themes set theirs anew.
const (
	bashrc = `if [ -r ~/.bashrc ]; then . ~/.bashrc; fi
_snapfs_prompt() {
	local status=$?
	[[ ${PS1-} == *"$_snapfs_mark"* ]] || PS1=$_snapfs_mark${PS1-}
	return $status
}
if [[ $(declare -p PROMPT_COMMAND 2>/dev/null) == "declare -a"* ]] && ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)); then
	PROMPT_COMMAND+=(_snapfs_prompt)
else
	PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n''declare -F _snapfs_prompt >/dev/null && _snapfs_prompt'
fi
`
	// zsh finds both of its files through ZDOTDIR, which the user's first may change.
	zshenv = `if [[ -r ${ZDOTDIR-$HOME}/.zshenv ]]; then source "${ZDOTDIR-$HOME}/.zshenv"; fi
if (( ${+ZDOTDIR} )); then _snapfs_zdotdir=$ZDOTDIR; fi
ZDOTDIR=$_snapfs_dir
`
	zshrc = `if (( ${+_snapfs_zdotdir} )); then ZDOTDIR=$_snapfs_zdotdir; else unset ZDOTDIR; fi
if [[ ${HISTFILE-} == $_snapfs_dir/* ]]; then HISTFILE=${ZDOTDIR-$HOME}/${HISTFILE:t}; fi
unset _snapfs_zdotdir _snapfs_dir
if [[ -r ${ZDOTDIR-$HOME}/.zshrc ]]; then source "${ZDOTDIR-$HOME}/.zshrc"; fi
_snapfs_prompt() { [[ $PS1 == *"$_snapfs_mark"* ]] || PS1=$_snapfs_mark$PS1 }
precmd_functions+=(_snapfs_prompt)
`
	// The user's prompt runs first, so that it sees the last command's status.
	fishInit = `functions -q fish_prompt; and functions -c fish_prompt _snapfs_user_prompt
function fish_prompt
	set -l lines (_snapfs_user_prompt)
	printf %s $_snapfs_mark
	string join \n -- $lines
end
`
	// sh expands the parameters in ENV before it reads that file.
	shrc = `if [ -n "${ENV-}" ]; then
	eval "_snapfs_env=\"$ENV\""
	if [ -r "$_snapfs_env" ]; then . "$_snapfs_env"; fi
	unset _snapfs_env
fi
case ${PS1-} in *"$_snapfs_mark"*) ;; *) PS1=$_snapfs_mark${PS1-} ;; esac
`
)

// Shell is how to start an interactive shell whose prompt names the sandbox.
type Shell struct {
	Command []string
	// Env holds the variables to add.
	Env []string
	dir string
}

// MarkedShell prepares the shell that is the run's command. The caller must Close it.
func (r Run) MarkedShell(sandboxName string) (*Shell, error) {
	mark := quote("(snapfs:" + sandboxName + ") ")
	setMark := "_snapfs_mark=" + mark + "\n"
	shell := &Shell{Command: slices.Clone(r.Command)}
	name := filepath.Base(r.Command[0])
	if name == "fish" {
		shell.Command = append(shell.Command, "--init-command", "set -g _snapfs_mark "+mark+"\n"+fishInit)
		return shell, nil
	}
	if !slices.Contains([]string{"bash", "zsh", "sh", "dash", "ash", "ksh", "mksh"}, name) {
		return nil, ErrUnknownShell
	}
	temp := os.TempDir()
	if abspath.Within(temp, r.Root) {
		temp = "/tmp" // The sandbox would cover the other, or record it.
	}
	var err error
	if shell.dir, err = os.MkdirTemp(temp, "snapfs-shell-"); err != nil {
		return nil, fmt.Errorf("cannot change the shell's prompt: %w", err)
	}
	rc := filepath.Join(shell.dir, "rc")
	switch name {
	case "bash":
		shell.Command = append(shell.Command, "--rcfile", rc)
		err = shell.write("rc", setMark+bashrc)
	case "zsh":
		shell.Env = []string{"ZDOTDIR=" + shell.dir}
		setDir := "_snapfs_dir=" + quote(shell.dir) + "\n"
		err = errors.Join(shell.write(".zshenv", setDir+r.restore("ZDOTDIR")+zshenv), shell.write(".zshrc", setMark+zshrc))
	default:
		shell.Env = []string{"ENV=" + rc}
		err = shell.write("rc", setMark+r.restore("ENV")+shrc)
	}
	if err != nil {
		shell.Close()
		return nil, fmt.Errorf("cannot change the shell's prompt: %w", err)
	}
	return shell, nil
}

// Close removes the shell's start-up files.
func (s *Shell) Close() {
	if s.dir != "" {
		_ = os.RemoveAll(s.dir) // They are temporary files.
	}
}

func (s *Shell) write(name, script string) error {
	return os.WriteFile(filepath.Join(s.dir, name), []byte(script), 0o600)
}

// restore returns a line of script that gives a variable the user's value again.
func (r Run) restore(variable string) string {
	if value, ok := r.Env.Lookup(variable); ok {
		return variable + "=" + quote(value) + "\n"
	}
	return "unset " + variable + "\n"
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
