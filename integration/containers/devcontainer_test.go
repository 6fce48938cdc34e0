package containers

import (
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// hooks count their runs in $T, which no restore reaches.
const hooks = `"initializeCommand": "echo init >>$T/hooks", "onCreateCommand": "echo create >>/out/hooks",
	"postCreateCommand": "echo post >>/out/hooks", "userEnvProbe": "none", "updateRemoteUserUID": false`

const plain = hooks + `, "runArgs": ["--network=none"], "mounts": ["type=bind,source=${localEnv:T},target=/out"]`

// devcontainer gives the project one, and mounts it.
func (w *world) devcontainer(config string, files ...string) {
	w.t.Helper()
	testenv.Program(w.t, "devcontainer", "@devcontainers/cli")
	fill := strings.NewReplacer("$IMAGE", dockertest.Busybox, "$T", w.Outside)
	for _, file := range append(files, "devcontainer.json={\n// a comment\n"+config+",\n}") {
		disktest.Write(w.t, w.Source+"/.devcontainer", fill.Replace(file))
	}
	w.Sh("touch $T/hooks; chmod 777 $T; chmod 666 $T/hooks")
	w.mount()
	w.routes("3 devcontainer detected")
	w.prints("cat $T/hooks")
}

// hooksRunOnce checks the create hooks. It also removes the sandbox, and with it the container and the images.
func hooksRunOnce(w *world) {
	w.t.Helper()
	id := w.step("echo kept >/tmp/kept; hostname")
	w.routes("3 devcontainer running")
	image := w.Sh("docker inspect -f '{{.Config.Image}}' " + id)
	number, snapshot := w.checkpoint()
	w.Sh("snapfs rollback; docker rm -f " + id + "; snapfs restore " + number)
	id = w.containerID()
	w.prints("snapfs run -- cat /tmp/kept a.txt; grep -v init $T/hooks", "kept", "a", "create", "post")
	w.Sh("cd /; snapfs rm --force -s p; docker image inspect $IMAGE")
	w.gone("container", id)
	w.gone("image", snapshot)
	if image != dockertest.Busybox {
		w.gone("image", image)
	}
}

func devcontainerFromImage(w *world) {
	w.devcontainer(`"image": "$IMAGE", ` + plain)
	var together sync.WaitGroup
	for range 3 {
		together.Go(func() {
			if r := w.Try("snapfs", "run", "--", "true"); r.Code != 0 {
				w.t.Errorf("%+v", r)
			}
		})
	}
	together.Wait()
	oneChangeset(w)
	w.prints("snapfs run -- touch /etc/forked; snapfs fork twin $WORK/twin >/dev/null; cd $WORK/twin; snapfs run -- ls /etc/forked; cd /; snapfs rm --force -s twin", "/etc/forked")
	w.Snapfs("commit", "--dry-run", "--check", "rm /etc/forked a.txt")
	w.prints("snapfs run -- ls /etc/forked a.txt", "/etc/forked", "a.txt")
	hooksRunOnce(w)
}

func devcontainerFromDockerfileAndFeature(w *world) {
	w.devcontainer(`"build": {"dockerfile": "Dockerfile", "options": ["--network=none"]}, "features": {"./greet": {}}, "remoteUser": "dev",
		"remoteEnv": {"WHERE": "${containerEnv:PATH}:/more"}, "workspaceFolder": "/src",
		"workspaceMount": "type=bind,source=${localWorkspaceFolder},target=/src", `+plain,
		"Dockerfile=FROM $IMAGE\nRUN echo built >/built\n",
		`greet/devcontainer-feature.json={"id": "greet", "version": "1.0.0"}`,
		"greet/install.sh=#!/bin/sh\necho featured >/featured\n")
	w.prints("cd sub; snapfs run -- sh -c 'echo $(id -un) $WHERE $PWD; cat /built /featured b.txt'", "dev /bin:/more /src/sub", "built", "featured", "b")
	hooksRunOnce(w)
}

func devcontainerFromCompose(w *world) {
	testenv.Program(w.t, "docker-compose", "docker-compose")
	w.devcontainer(`"dockerComposeFile": "compose.yml", "service": "app", "workspaceFolder": "/src", `+hooks,
		`compose.yml=services:
  app: {image: "$IMAGE", command: sleep 3600, init: true, network_mode: none, volumes: ["..:/src", "$T:/out"]}
  db: {image: "$IMAGE", command: sleep 3600, init: true, network_mode: none, labels: {test: "$T"}}
`)
	const beside = "docker ps -aq --filter label=test=$T | wc -l"
	w.prints(beside+"; snapfs run -- true; "+beside, "0", "1")
	hooksRunOnce(w)
	w.equal("what is left beside it", w.In(w.Root).Sh(beside), "0")
}

func devcontainerFailures(w *world) {
	w.devcontainer(`"build": {"dockerfile": "Dockerfile", "options": ["--network=none"]}, `+plain, "Dockerfile=FROM $IMAGE\nRUN echo the-$((6*7))-reason; false\n")
	w.fails(125, "snapfs run -- touch ran", "the-42-reason", "run the command again")
	w.routes("3 devcontainer detected")

	w.Sh(": >$T/hooks; mv .devcontainer hidden")
	w.fails(125, "snapfs run -- touch ran", "has removed")
	w.Sh("mv hidden .devcontainer; echo FROM $IMAGE >.devcontainer/Dockerfile")
	w.fails(125, "snapfs run -- touch ran", ".devcontainer/Dockerfile", "--trust-devcontainer")
	w.prints("cat $T/hooks; snapfs run --trust-devcontainer -- ls", "a.txt", "sub")
}
