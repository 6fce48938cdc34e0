package containers

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// fromGo gives this process the world's variables, and so runs alone.
func fromGo(w *world) {
	t, ctx := w.t, w.t.Context()
	testenv.Program(t, "devcontainer", "@devcontainers/cli")
	t.Setenv("DOCKER_HOST", w.engine.Host)
	t.Setenv("TMPDIR", w.Root+"/tmp")
	t.Setenv("HOME", w.Root+"/home")
	disktest.Write(t, w.Source, `.devcontainer.json={"image": "`+dockertest.Busybox+`", "runArgs": ["--network=none"], "userEnvProbe": "none"}`)
	store, err := snapfs.Open(w.Store, snapfs.Options{Config: os.DevNull})
	disktest.Must(t, err)
	defer store.Close()
	outer, err := store.CreateSandbox(ctx, "outer", w.Source, "", snapfs.CreateOptions{Network: "none"})
	disktest.Must(t, err)
	run := func(s *snapfs.Sandbox, script string, opts snapfs.RunOptions) (snapfs.Result, string) {
		var out strings.Builder
		opts.Stdout, opts.Stderr = &out, &out
		result, err := s.Run(ctx, []string{"sh", "-ec", script}, opts)
		if err != nil || result.ExitCode != 0 {
			t.Fatalf("%s: %+v, %v\n%s", script, result, err, &out)
		}
		return result, out.String()
	}
	for _, in := range []string{"image:" + dockertest.Busybox, "container:" + w.start(""), "devcontainer"} {
		result, _ := run(outer, threeEdits, snapfs.RunOptions{In: in})
		var got []string
		for _, c := range result.Changes {
			got = append(got, fmt.Sprint(c.Location, " ", c.Path))
		}
		w.equal(in, result.Checkpoint.Step.Environment+" "+strings.Join(got[:3], ", "), in+" workspace new.txt, container /etc/motd, container /opt/tool/README")
		_, err := outer.Rollback(ctx)
		disktest.Must(t, err)
		_, out := run(outer, "cat /etc/motd /opt/tool/README; ls", snapfs.RunOptions{In: in})
		w.equal("after a rollback in "+in, out, "welcome\na tool\na.txt\nsub\n")
	}

	disktest.Write(t, w.Source, "sub/.devcontainer.json={}")
	inner, err := store.CreateSandbox(ctx, "inner", w.Source+"/sub", "", snapfs.CreateOptions{Force: true})
	disktest.Must(t, err)
	if result, out := run(inner, "ls", snapfs.RunOptions{Linked: []*snapfs.Sandbox{outer}}); result.Sandbox != outer || out != "b.txt\n" {
		t.Errorf("among linked resources it ran in %s: %q", result.Sandbox.Name(), out)
	}
}

const pythonScript = `
import os, snapfs
with open(os.environ["P"] + "/.devcontainer.json", "w") as config:
    config.write('{"image": "%s", "runArgs": ["--network=none"], "userEnvProbe": "none"}' % os.environ["IMAGE"])
box = snapfs.Sandbox.create("p", os.environ["P"], environment="image:" + os.environ["IMAGE"], network="none")
for environment in "", "container:" + os.environ["NAME"], "devcontainer":
    result = box.run(os.environ["EDITS"], environment=environment)
    box.rollback()
    after = box.run("cat /etc/motd; ls", environment=environment).stdout.decode().split()
    print(result.checkpoint.environment.split(":")[0], *[c.location + " " + c.path for c in result.changes][:3], *after)
print(len(box.checkpoint().images))
`

func fromPython(w *world) {
	testenv.Program(w.t, "devcontainer", "@devcontainers/cli")
	python := testenv.Program(w.t, "python3", "python3")
	client, err := filepath.Abs("../../python")
	disktest.Must(w.t, err)
	w.start("")
	const rest = " workspace new.txt container /etc/motd container /opt/tool/README welcome a.txt sub\n"
	got := w.With("PYTHONPATH="+client, "PYTHONDONTWRITEBYTECODE=1", "EDITS="+threeEdits).Run(python, "-c", pythonScript)
	w.equal("the script", got, "image"+rest+"container"+rest+"devcontainer"+rest+"3")
}
