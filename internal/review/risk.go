package review

import (
	"path"
	"slices"
	"strings"
)

// risks lists the files that some program runs, or takes commands from, without being
// asked to. A pattern matches whole names anywhere in a path, and all that lies below.
var risks = []struct {
	what     string
	patterns []string
}{
	{"git hook", []string{".husky", ".githooks", ".pre-commit-config.yaml", "lefthook.y*ml", ".lefthook*"}},
	{"git config", []string{".gitmodules", ".gitconfig"}},
	{"agent settings", []string{
		".claude", ".codex", ".gemini", ".opencode", ".cursor", ".windsurf", ".agents", ".mcp.json", "opencode.json*",
		".aider.conf.yml", ".cursorrules", "CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md", ".snapfs.toml",
	}},
	{"editor settings", []string{".vscode", "*.code-workspace", ".idea", ".zed", ".helix", ".exrc", ".nvim.lua", ".nvimrc", ".vimrc", ".dir-locals.el"}},
	{"CI", []string{
		".github/workflows", ".github/actions", ".forgejo/workflows", ".gitea/workflows", ".gitlab-ci.yml", ".gitlab/ci", ".circleci", ".ci",
		".buildkite", ".woodpecker*", ".drone.yml", ".travis.yml", "Jenkinsfile", "azure-pipelines.yml", "bitbucket-pipelines.yml",
	}},
	{"environment", []string{".envrc", "mise.toml", ".mise.toml", ".devcontainer", ".devcontainer.json", ".npmrc", ".yarnrc*", ".cargo/config*"}},
}

// riskOf says in which way the file at a path can run code later, or returns "".
func riskOf(file string) string {
	names := strings.Split(file, "/")
	if i := slices.Index(names, ".git"); i >= 0 {
		return riskInGit(names[i+1:])
	}
	for i := range names {
		if risk := riskFrom(names[i:]); risk != "" {
			return risk
		}
	}
	return ""
}

// riskOfIgnored is riskOf for a file in a fold. The packages in a directory such as
// node_modules bring settings of their own, which nothing reads. So only an ignored
// directory that is itself such a place counts.
func riskOfIgnored(file, fold string) string {
	if fold != "" && riskOf(strings.TrimSuffix(fold, "/")) == "" {
		return ""
	}
	return riskOf(file)
}

// riskFrom matches the patterns against the first of names.
func riskFrom(names []string) string {
	for _, risk := range risks {
		for _, pattern := range risk.patterns {
			start := names[0]
			if len(names) > 1 && strings.Contains(pattern, "/") {
				start += "/" + names[1]
			}
			if matched, _ := path.Match(pattern, start); matched {
				return risk.what
			}
		}
	}
	return ""
}

// riskInGit is riskOf within a git directory. With no names, .git is a file that can
// point git at another directory's hooks.
func riskInGit(names []string) string {
	switch {
	case len(names) == 0:
		return "git config"
	case slices.Contains(names, "refs") || strings.HasSuffix(names[len(names)-1], ".sample"):
		return "" // A branch may have any name, and git runs no sample.
	case slices.Contains(names, "hooks"):
		return "git hook"
	case slices.Contains([]string{"config", "config.worktree", "commondir", "attributes"}, names[len(names)-1]):
		return "git config"
	}
	return ""
}
