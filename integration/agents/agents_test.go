//go:build linux

package agents

import (
	"fmt"
	"slices"
)

// agent is what differs between the agents.
type agent struct {
	name string
	// home returns the user's own settings, as PATH=TEXT, and env the user's variables.
	home func(modelURL, project string) []string
	env  func(modelURL string) []string
	// ask returns the arguments that answer one prompt with no person there. With
	// again, that goes on from the last session.
	ask func(prompt string, again bool) []string

	shell func(command string) call
	// edit changes the only line of a file, which it may have to read first.
	edit func(path, from, to string) [][]call
	// mcp calls a tool of "snapfs mcp".
	mcp func(tool string, input object) call
}

func everyAgent() []agent { return []agent{claude(), codex(), gemini(), opencode()} }

// only returns args if wanted, and otherwise none.
func only(wanted bool, args ...string) []string {
	if wanted {
		return args
	}
	return nil
}

func mcpServers() object {
	return object{"snapfs": object{"command": "snapfs", "args": []string{"mcp"}}}
}

func claude() agent {
	return agent{
		name: "claude",
		home: func(_, project string) []string {
			return []string{
				".claude.json=" + jsonText(object{
					"hasCompletedOnboarding": true, "mcpServers": mcpServers(),
					"customApiKeyResponses": object{"approved": []string{madeUpKey}},
					"projects":              object{project: object{"hasTrustDialogAccepted": true}},
				}),
				".claude/settings.json=" + jsonText(object{"permissions": object{"defaultMode": "acceptEdits", "allow": []string{"Bash", "Read", "Edit", "mcp__snapfs"}}}),
			}
		},
		env: func(url string) []string {
			return []string{"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_API_KEY=" + madeUpKey, "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"}
		},
		ask:   func(prompt string, again bool) []string { return append(only(again, "--continue"), "-p", prompt) },
		shell: func(command string) call { return call{tool: "Bash", input: object{"command": command}} },
		edit: func(path, from, to string) [][]call {
			return [][]call{
				{{tool: "Read", input: object{"file_path": path}}},
				{{tool: "Edit", input: object{"file_path": path, "old_string": from, "new_string": to}}},
			}
		},
		mcp: func(tool string, input object) call { return call{tool: "mcp__snapfs__" + tool, input: input} },
	}
}

// trustAnyHook stands for the user's review of the hooks, which takes a terminal.
const trustAnyHook = "--dangerously-bypass-hook-trust"

const codexSettings = `.codex/config.toml=model = "gpt-6-sol"
model_provider = "scripted"
approval_policy = "never"
sandbox_mode = "danger-full-access"
allow_login_shell = false
check_for_update_on_startup = false
analytics.enabled = false
model_providers.scripted = { name = "scripted", base_url = "%s/v1", wire_api = "responses", env_key = "SCRIPTED_KEY" }
mcp_servers.snapfs = { command = "snapfs", args = ["mcp"], required = true, startup_timeout_sec = 60 }

[projects.%q]
trust_level = "trusted"
`

func codex() agent {
	return agent{
		name: "codex",
		home: func(url, project string) []string { return []string{fmt.Sprintf(codexSettings, url, project)} },
		env:  func(string) []string { return []string{"SCRIPTED_KEY=" + madeUpKey} },
		ask: func(prompt string, again bool) []string {
			return slices.Concat([]string{"exec", trustAnyHook}, only(again, "resume", "--last", "-c", "hide_agent_reasoning=true"), []string{prompt})
		},
		shell: func(command string) call {
			return call{tool: "exec_command", input: object{"cmd": command, "yield_time_ms": 30000}}
		},
		edit: func(path, from, to string) [][]call {
			patch := fmt.Sprintf("*** Begin Patch\n*** Update File: %s\n@@\n-%s\n+%s\n*** End Patch\n", path, from, to)
			return [][]call{{{tool: "apply_patch", input: patch}}}
		},
		mcp: func(tool string, input object) call { return call{namespace: "mcp__snapfs", tool: tool, input: input} },
	}
}

func gemini() agent {
	return agent{
		name: "gemini",
		home: func(_, project string) []string {
			return []string{
				".gemini/trustedFolders.json=" + jsonText(object{project: "TRUST_FOLDER"}),
				".gemini/settings.json=" + jsonText(object{
					"model":      object{"name": "gemini-2.5-pro"},
					"security":   object{"auth": object{"selectedType": "gemini-api-key"}},
					"privacy":    object{"usageStatisticsEnabled": false},
					"general":    object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
					"mcpServers": mcpServers(),
				}),
			}
		},
		env: func(url string) []string {
			return []string{"GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_API_KEY=" + madeUpKey, "GEMINI_CLI_NO_RELAUNCH=true"}
		},
		ask: func(prompt string, again bool) []string {
			return append(only(again, "--resume", "latest"), "--yolo", "-p", prompt)
		},
		shell: func(command string) call { return call{tool: "run_shell_command", input: object{"command": command}} },
		edit: func(path, from, to string) [][]call {
			return [][]call{{{tool: "replace", input: object{"file_path": path, "old_string": from, "new_string": to, "instruction": "Change it."}}}}
		},
		mcp: func(tool string, input object) call { return call{tool: "mcp_snapfs_" + tool, input: input} },
	}
}

func opencode() agent {
	return agent{
		name: "opencode",
		home: func(url, _ string) []string {
			// Before it loads a plugin it tries to install a package, which must fail at once.
			return []string{".npmrc=fetch-retries=0\nregistry=" + url + "\n", ".config/opencode/opencode.json=" + jsonText(object{
				"model":      "anthropic/claude-sonnet-4-5",
				"provider":   object{"anthropic": object{"options": object{"baseURL": url + "/v1", "apiKey": madeUpKey}}},
				"autoupdate": false,
				"mcp":        object{"snapfs": object{"type": "local", "command": []string{"snapfs", "mcp"}}},
			})}
		},
		env: func(string) []string {
			return []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "npm_config_fetch_retries=0"}
		},
		ask: func(prompt string, again bool) []string {
			return slices.Concat([]string{"run"}, only(again, "--continue"), []string{prompt})
		},
		shell: func(command string) call {
			return call{tool: "bash", input: object{"command": command, "description": "Run it"}}
		},
		edit: func(path, from, to string) [][]call {
			return [][]call{
				{{tool: "read", input: object{"filePath": path}}},
				{{tool: "edit", input: object{"filePath": path, "oldString": from, "newString": to}}},
			}
		},
		mcp: func(tool string, input object) call { return call{tool: "snapfs_" + tool, input: input} },
	}
}
