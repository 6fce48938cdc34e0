package compat

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

// Both versions must send a plugin the same methods and parameters, and take the
// same meaning from its answers.
func TestPluginProtocol(t *testing.T) {
	t.Parallel()
	needPython(t)
	plugin := testdata(t, "plugin.py")
	allKeptIn(t, func(w *clitest.World) features {
		w = w.With("PLUGIN="+plugin, "SNAPFS_SANDBOX=box")
		w.Sh(`
			mkdir -p "$XDG_CONFIG_HOME/snapfs"
			cp "$PLUGIN" "$WORK/plugin"
			printf '[sandbox.custom_strategies.fixed]\nmodule = "%s"\n' "$WORK/plugin" >"$XDG_CONFIG_HOME/snapfs/config.toml"
			snapfs mount "$P" --name box --strategy fixed
			echo content | snapfs write written
			snapfs checkpoint --tag saved
			snapfs diff --json >"$T/diff.json"
			snapfs restore saved
			snapfs rollback
			snapfs commit
		`)
		same(t, "the content", w.Sh("snapfs cat f"), "hello")
		same(t, "the error's message and status", w.Sh(`(snapfs cat failing 2>&1 || echo "status $?") | grep -Eo 'the-message|status .'`), "the-message\nstatus 3")
		w.Sh("snapfs rm --force")

		f := features{}
		for _, value := range readJSON(t, w.Outside+"/requests.json") {
			request := value.(map[string]any)
			f.addValue(fmt.Sprintf("the plugin's method %s: ", request["method"]), request)
		}
		for _, change := range readJSON(t, w.Outside+"/diff.json")[0].([]any) {
			fields := change.(map[string]any)
			for key, value := range fields {
				f[fmt.Sprintf("the plugin's %s change has the %s %v", fields["status"], key, value)] = true
			}
		}
		for _, method := range strings.Fields("create read write diff commit rollback checkpoint restore_checkpoint cleanup") {
			f.mustHave(t, "the plugin's method "+method+": .params is an object")
		}
		f.mustHave(t, "the plugin's method read: .params.ref.state.mine is a number", "the plugin's executed change has the rows 7")
		return f
	})
}

// The release's example is a Python class, as a user would have written one.
func TestReleasedPluginKeepsItsSandbox(t *testing.T) {
	t.Parallel()
	released, today := sandboxWorlds(t, "copydir")
	released.With("EXAMPLE=" + filepath.Join(releaseSource(t), "examples", "plugin")).Sh(`
		cp -r "$EXAMPLE" "$XDG_CONFIG_HOME/snapfs"
		echo start >"$P/f"
		snapfs mount "$P" --name box --strategy copydir
		echo green | snapfs write f
		snapfs checkpoint --tag green
		echo unsaved | snapfs write f
		snapfs daemon stop
	`)
	today.Sh("snapfs mount")
	same(t, "the file", today.Sh("snapfs cat f"), "unsaved")
	today.Sh("snapfs restore green; echo new | snapfs write new; snapfs commit; snapfs rm")
	same(t, "the source", today.Sh(`cat "$P/f" "$P/new"`), "green\nnew")
}
