// Package routing chooses where a tool runs. It only decides: it reads no file
// and starts nothing.
package routing

import (
	"cmp"
	"fmt"
	"strings"
)

// Kind is a class of environment.
type Kind string

// The kinds of environment.
const (
	Host         Kind = "host"
	Devcontainer Kind = "devcontainer"
	Image        Kind = "image"
	Container    Kind = "container"
)

// Environment is a place to run. The zero value means "not set".
type Environment struct {
	Kind Kind
	// Name is an image's reference or a container's name.
	Name string
}

// Parse reads an environment as a user writes it. Empty text gives the zero value.
func Parse(text string) (Environment, error) {
	prefix, name, named := strings.Cut(text, ":")
	switch kind := Kind(prefix); {
	case !named && (kind == "" || kind == Host || kind == Devcontainer):
		return Environment{Kind: kind}, nil
	case (kind == Image || kind == Container) && name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' }):
		return Environment{kind, name}, nil
	}
	return Environment{}, fmt.Errorf("%q is not an environment; the choices are host, devcontainer, image:REF and container:NAME", text)
}

func (e Environment) String() string {
	if e.Name == "" {
		return string(e.Kind)
	}
	return string(e.Kind) + ":" + e.Name
}

// Setting is the environment that a sandbox or a project asks for.
type Setting struct {
	Environment Environment
	// Fallback lets a devcontainer come first.
	Fallback bool
}

// ParseSetting reads an environment and its priority, by default "override".
func ParseSetting(environment, priority string) (Setting, error) {
	if priority = cmp.Or(priority, "override"); priority != "override" && priority != "fallback" {
		return Setting{}, fmt.Errorf("%q is not a priority; the choices are override and fallback", priority)
	}
	env, err := Parse(environment)
	return Setting{env, priority == "fallback"}, err
}

// Level says which rule chose an environment. The lowest that applies wins.
type Level int

// The levels.
const (
	LevelTool Level = iota
	LevelSandbox
	LevelProject
	LevelDevcontainer
	LevelSandboxFallback
	LevelProjectFallback
	LevelHost
)

// String completes "chosen by ...".
func (l Level) String() string {
	return [...]string{
		"the tool's own choice", "the sandbox's setting", "the project's setting", "the nearest devcontainer",
		"the sandbox's fallback", "the project's fallback", "default",
	}[l]
}

// Wishes holds the inputs of [Choose].
type Wishes struct {
	Tool             Environment
	Sandbox, Project Setting
	// Devcontainer says that there is one at or above the working directory.
	Devcontainer bool
}

// Choose returns the environment, and the level that chose it.
func Choose(w Wishes) (Environment, Level) {
	levels := [LevelHost]Environment{LevelTool: w.Tool}
	place := func(s Setting, override, fallback Level) {
		if s.Fallback {
			override = fallback
		}
		levels[override] = s.Environment
	}
	place(w.Sandbox, LevelSandbox, LevelSandboxFallback)
	place(w.Project, LevelProject, LevelProjectFallback)
	if w.Devcontainer {
		levels[LevelDevcontainer].Kind = Devcontainer
	}
	for level, env := range levels {
		if env.Kind != "" {
			return env, Level(level)
		}
	}
	return Environment{Kind: Host}, LevelHost
}

// Shallowest returns the index of the directory nearest the root, the first of
// equals. Among several resources, it tells whose devcontainer is used. Empty
// paths are passed over, and without any other the result is -1.
func Shallowest(dirs []string) int {
	depth := func(dir string) int { return strings.Count(strings.TrimSuffix(dir, "/"), "/") }
	best := -1
	for i, dir := range dirs {
		if dir != "" && (best < 0 || depth(dir) < depth(dirs[best])) {
			best = i
		}
	}
	return best
}
