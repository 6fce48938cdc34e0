package settings

import (
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// ProjectFile is the name of a project's settings, at the top of its source.
const ProjectFile = ".snapfs.toml"

// Project holds a project's settings. They come with its files, so are not trusted.
type Project struct {
	// Environment is "", host, devcontainer, image:REF or container:NAME.
	Environment string
	// Priority is override or fallback, or "" if Environment is.
	Priority string

	types amendments
}

// LoadProject reads the settings in a source, which need not have any.
func LoadProject(sourceDir string) (Project, error) {
	file := filepath.Join(sourceDir, ProjectFile)
	// Symlinks are refused: a parse error could otherwise quote any file of the user's.
	data, err := read(file, false)
	if err != nil {
		return Project{}, err
	}
	return parseProject(file, data)
}

func parseProject(file string, data []byte) (Project, error) {
	entries, err := parse(file, data)
	if err != nil {
		return Project{}, err
	}
	var p Project
	var priority place
	for _, e := range entries {
		if slices.Contains(e.key[:min(len(e.key), 2)], "custom_strategies") {
			return Project{}, e.errorf("a project cannot define custom_strategies, since they run code on your machine\n" +
				"If you trust this one, move it to your own settings: ~/.config/snapfs/config.toml, or the file given with --config.")
		}
		if err = e.check(); err != nil {
			return Project{}, err
		}
		switch {
		case e.key[0] == "agents" || e.key[0] == "history":
			err = e.errorf("[%s] is a setting of yours, not of a project\nMove it to ~/.config/snapfs/config.toml.", e.key[0])
		case e.name() == "sandbox.strategy":
			err = e.errorf("[sandbox] strategy is a setting of yours, not of a project\n" +
				"Move it to ~/.config/snapfs/config.toml, or set sandbox_strategy under [resource_types.NAME].")
		case e.key[0] == "resource_types":
			p.types.add(e, true)
		case len(e.key) < 2:
		case e.key[1] == "environment":
			p.Environment, err = e.environment()
		case e.key[1] == "priority":
			priority = e.place
			p.Priority, err = e.oneOf("override", "fallback")
		}
		if err != nil {
			return Project{}, err
		}
	}
	if p.Environment == "" && p.Priority != "" {
		return Project{}, priority.errorf("there is a priority but no environment\nAdd environment = \"...\" under [execution], or remove the priority.")
	}
	if p.Environment != "" && p.Priority == "" {
		p.Priority = "override"
	}
	if err := p.types.complete(); err != nil {
		return Project{}, err
	}
	return p, nil
}

func (e entry) environment() (string, error) {
	kind, name, _ := strings.Cut(e.text, ":")
	kind, name = strings.ToLower(strings.TrimSpace(kind)), strings.TrimSpace(name)
	if kind != "image" && kind != "container" {
		return e.oneOf("host", "devcontainer", "image:REF", "container:NAME")
	}
	if name == "" || strings.ContainsFunc(name, unicode.IsSpace) {
		return "", e.errorf("%s names no %s\nWrite it as in \"image:debian:13\" or \"container:web\".", phrase.Quote(e.text), kind)
	}
	return kind + ":" + name, nil
}

func (e entry) oneOf(choices ...string) (string, error) {
	choice, ok := choose(e.text, choices)
	if !ok {
		return "", e.errorf("unknown %s %s\n%s", e.key[len(e.key)-1], phrase.Quote(e.text), advice(e.text, choices))
	}
	return choice, nil
}
