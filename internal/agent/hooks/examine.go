package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/tailscale/hujson"

	"github.com/snapfs-go/snapfs/internal/agent/hooklog"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// installation is what one file of an agent's settings says about snapfs's hooks.
type installation struct {
	file string
	// program is what the hooks run, or "" if the file has none.
	program string
	// switchedOff says that the file turns all of the agent's hooks off.
	switchedOff bool
}

// read looks at one file of settings. One that is missing or malformed has no hooks.
func (a Agent) read(file string) installation {
	found := installation{file: file}
	// Opening a pipe or a device could block.
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() {
		return found
	}
	text, _ := os.ReadFile(file)
	if a.plugin {
		found.program = pluginProgram(text)
		return found
	}
	root, err := hujson.Parse(append(bytes.TrimPrefix(text, []byte("\ufeff")), '\n'))
	if err != nil {
		return found
	}
	if a.offSwitch.key != "" {
		value := root.Find("/" + strings.ReplaceAll(a.offSwitch.key, ".", "/"))
		found.switchedOff = value != nil && string(plainJSON(*value)) == a.offSwitch.value
	}
	if hooks := root.Find("/hooks"); hooks != nil {
		for value := range hooks.All() {
			if value.Value.Kind() == '{' {
				found.program = cmp.Or(found.program, a.programOf(*value))
			}
		}
	}
	return found
}

// projectFiles reads the project's settings in each of dirs.
func (a Agent) projectFiles(dirs []string) (files []installation) {
	for _, dir := range dirs {
		for _, name := range []string{a.settings, a.localSettings} {
			if name != "" && dir != homeDir() {
				files = append(files, a.read(filepath.Join(dir, name)))
			}
		}
	}
	return files
}

// dirsRead lists the directories whose settings the agent reads when it starts in dir.
func (a Agent) dirsRead(dir string) []string {
	if a.startDirOnly {
		return []string{dir}
	}
	return upToRepository(dir)
}

func withHooks(files []installation) []installation {
	return slices.DeleteFunc(slices.Clone(files), func(f installation) bool { return f.program == "" })
}

// Examine says, for each agent whose hooks are installed or were heard from, whether they
// would fire if it were started in dir. The sandbox of that directory may be left empty.
func Examine(store, dir string, sandbox api.Sandbox) (states []api.HookState) {
	root, _ := projectOf(dir)
	heard := hooklog.HeardIn(store, root, string(sandbox.Source), string(sandbox.Path))
	for _, a := range agents() {
		own := slices.DeleteFunc(slices.Clone(heard), func(h hooklog.Heard) bool { return h.Agent != a.Name })
		state := api.HookState{Agent: a.Name}
		if len(own) > 0 {
			state.LastHeard = own[len(own)-1].Time
		}
		var installed bool
		installed, state.Problem, state.Fix = a.examine(dir, sandbox, own)
		if installed || state.Problem != "" || len(own) > 0 {
			states = append(states, state)
		}
	}
	return states
}

func (a Agent) examine(dir string, sandbox api.Sandbox, heard []hooklog.Heard) (installed bool, problem, fix string) {
	install := "snapfs hook install " + a.Name
	userFile, _ := a.UserSettings() // without a home there is no such file
	user, project := a.read(userFile), a.projectFiles(a.dirsRead(dir))
	files := append(slices.Clone(project), user)
	active := withHooks(files)

	if gone := a.goneSettings(sandbox, heard); gone != "" && user.program == "" {
		return true, fmt.Sprintf(`they have gone from %s, as after "git stash -u" or "git clean"`, phrase.Quote(gone)),
			fmt.Sprintf(`Put the file back, or run "%s --user". "snapfs hook uninstall %s" forgets them.`, install, a.Name)
	}
	if len(active) == 0 {
		if above := withHooks(a.projectFiles(upToRepository(dir))); len(above) > 0 {
			return true, fmt.Sprintf("%s reads %s only when it starts in that folder, not in this one", a.Title, phrase.Quote(above[0].file)),
				fmt.Sprintf(`Start it there, or run "%s" here, or "%[1]s --user".`, install)
		}
		return false, "", ""
	}
	if i := slices.IndexFunc(files, func(f installation) bool { return f.switchedOff }); i >= 0 {
		return true, fmt.Sprintf("%s switches all hooks off", phrase.Quote(files[i].file)), "Take " + a.offSwitch.key + " out of it."
	}
	if _, isProject := projectOf(dir); !isProject && len(withHooks(project)) == 0 && sandbox.Name == "" {
		return true, "hooks that were installed with --user skip this directory, which is not in a project",
			fmt.Sprintf(`Start %s in a git repository, or run "%s" in the folder to record.`, a.Title, install)
	}
	// One installation that works is enough.
	for _, f := range active {
		if problem, fix = a.obstacle(f); problem == "" {
			break
		}
	}
	if problem == "" && a.trustsFolders && len(heard) == 0 && !folderTrusted(userFile, dir) {
		return true, a.Title + " has not been told to trust this folder, and runs no hooks in it", "Start " + a.Name + " here, and trust the folder."
	}
	return true, problem, fix
}

// goneSettings returns a file that had the hooks when the agent last started, and has lost them.
func (a Agent) goneSettings(sandbox api.Sandbox, heard []hooklog.Heard) string {
	if len(heard) == 0 {
		return ""
	}
	last, gone := heard[len(heard)-1], ""
	for _, seen := range last.Settings {
		gone = string(seen)
		// Under "snapfs run" the agent saw the sandbox's file, at the source's path.
		if rel, ok := abspath.Below(string(sandbox.Source), gone); ok && last.Sandbox == sandbox.Name && sandbox.Mounted {
			gone = filepath.Join(string(sandbox.Path), rel)
		}
		if a.read(gone).program != "" {
			return ""
		}
	}
	return gone
}

// obstacle says why the hooks in a file that the agent reads cannot run.
func (a Agent) obstacle(f installation) (problem, fix string) {
	if _, err := exec.LookPath(f.program); err != nil {
		return fmt.Sprintf("%s runs %s, which cannot be found", phrase.Quote(f.file), phrase.Quote(f.program)),
			"Install the hooks again, or put snapfs on the PATH."
	}
	if a.needsTrust && !a.trusted(f.file) {
		return fmt.Sprintf("%s has not been told to trust %s, and skips it without a word", a.Title, phrase.Quote(f.file)),
			fmt.Sprintf("Start %s, enter /hooks, and trust those of snapfs.", a.Name)
	}
	return "", ""
}

// trusted reports whether Codex's settings have a verdict on the hooks in a file. It keeps
// one for each hook, under a key that begins with the file and the event.
func (a Agent) trusted(file string) bool {
	userFile, _ := a.UserSettings()
	config, _ := os.ReadFile(filepath.Join(filepath.Dir(userFile), "config.toml")) // without it nothing is trusted
	resolved, _ := filepath.EvalSymlinks(file)
	return slices.ContainsFunc([]string{file, cmp.Or(resolved, file)}, func(path string) bool {
		return bytes.Contains(config, []byte(path+":pre_tool_use:"))
	})
}

// folderTrusted reports whether Gemini CLI's list of trusted folders, which lies beside
// its user's settings, covers dir.
func folderTrusted(userFile, dir string) bool {
	var verdicts map[string]string
	text, _ := os.ReadFile(filepath.Join(filepath.Dir(userFile), "trustedFolders.json"))
	_ = json.Unmarshal(text, &verdicts) // a list that cannot be read trusts nothing
	for folder, verdict := range verdicts {
		if verdict == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if verdict != "DO_NOT_TRUST" && abspath.Within(dir, resolve(folder)) {
			return true
		}
	}
	return false
}

// Untracked reports whether git neither tracks nor ignores a file, so that "git stash -u"
// and "git clean" would take it away.
func Untracked(ctx context.Context, file string) bool {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	git := environ.Command(ctx, filepath.Dir(file), nil,
		"git", "-c", "core.fsmonitor=false", "ls-files", "--others", "--exclude-standard", "--", filepath.Base(file))
	listed, _ := git.Output() // without git or a repository, nothing is listed
	return len(listed) > 0
}
