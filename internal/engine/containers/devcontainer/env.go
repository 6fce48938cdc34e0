package devcontainer

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
)

// probeScript starts the user's shell with the flags $1, and has it print its
// variables between two marks, since its start-up files may print anything.
const (
	probeMark   = "--snapfs-probe--"
	probeScript = `me=$(id -u)
while IFS=: read -r _ _ uid _ _ _ shell; do
	[ "$uid" = "$me" ] && break
done </etc/passwd
exec "${SHELL:-${shell:-/bin/sh}}" "$1" "printf %s ` + probeMark + `; cat /proc/self/environ; printf %s ` + probeMark + `"`
)

// Probe returns the program that prints the variables of the user's shell, or nil if they are not wanted.
func (l *Lifecycle) Probe() []string {
	flags := map[string]string{"": "-lic", "loginInteractiveShell": "-lic", "loginShell": "-lc", "interactiveShell": "-ic"}[l.UserEnvProbe]
	if flags == "" {
		return nil
	}
	return []string{"/bin/sh", "-c", probeScript, "sh", flags}
}

// ParseProbe returns the variables in the output of Probe, or nil if there are none.
func ParseProbe(output string) environ.List {
	parts := strings.Split(output, probeMark)
	if len(parts) < 3 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(parts[len(parts)-2], "\x00"), "\x00")
}

// StartupFiles lists where the usual shells get their variables, for a user with that home.
func StartupFiles(home string) []string {
	files := []string{"/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh"}
	for _, name := range []string{".profile", ".bash_profile", ".bash_login", ".bashrc", ".zshenv", ".zprofile", ".zshrc", ".config/fish"} {
		files = append(files, strings.TrimSuffix(home, "/")+"/"+name)
	}
	return files
}

var containerVariable = regexp.MustCompile(`\$\{containerEnv:([^:}]+)(?::([^}]*))?\}`)

// Env returns what a command gets besides the container's own variables: those
// of the user's shell, and over them those of remoteEnv.
func (l *Lifecycle) Env(own, shell environ.List) (env []string) {
	values := map[string]string{}
	for _, variable := range shell {
		name, value, ok := strings.Cut(variable, "=")
		// These describe the shell's own process.
		if ok && !slices.Contains([]string{"", "_", "PWD", "OLDPWD", "SHLVL", "HOSTNAME", "TERM", "SNAPFS_COMMAND"}, name) {
			values[name] = value
		}
	}
	if path, ok := values["PATH"]; ok {
		values["PATH"] = withDirs(path, own.Get("PATH"))
	}
	for name, value := range l.RemoteEnv {
		if value == nil {
			delete(values, name)
			continue
		}
		values[name] = containerVariable.ReplaceAllStringFunc(*value, func(text string) string {
			parts := containerVariable.FindStringSubmatch(text)
			return cmp.Or(own.Get(parts[1]), parts[2])
		})
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		env = append(env, name+"="+values[name])
	}
	return env
}

// withDirs puts the directories of the image's PATH that a login shell has dropped in front of the shell's.
func withDirs(shell, image string) string {
	kept := strings.Split(shell, ":")
	dropped := slices.DeleteFunc(strings.Split(image, ":"), func(dir string) bool { return dir == "" || slices.Contains(kept, dir) })
	return strings.Join(append(dropped, kept...), ":")
}
