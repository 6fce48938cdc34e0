package containers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// layout has the shape of a well-known project's devcontainer, with busybox for every program.
type layout struct {
	// files are the project's, in the form of disktest.Write.
	files []string
	// folder is where commands run.
	folder string
	// check is a script that must succeed there at all times.
	check string
	// services says where each other service has the project's server/version.
	services map[string]string
}

// Parts of Compose files. The main service is told its project, by which the tests find the others.
const (
	idle        = `command: sleep 3600, init: true`
	stock       = `image: "$IMAGE", ` + idle
	toldProject = `environment: {PROJECT: "${COMPOSE_PROJECT_NAME}"}`
	// database answers with its project's name, so a client can tell whose it has reached.
	database = `image: "$IMAGE", init: true, restart: unless-stopped, volumes: ["data:/data"],
    command: [sh, -c, "echo ${COMPOSE_PROJECT_NAME} >/data/index.html; exec httpd -f -p 5432 -h /data"]`
)

// Parts of checks.
const (
	// functions has "mounted PATH", and "soon COMMAND" for what a server does in its own time.
	functions = `mounted() { grep -q " $1 " /proc/mounts || { echo "nothing is mounted at $1"; false; }; }
soon() { for i in $(seq 600); do "$@" 2>/dev/null && return; usleep 100000; done; "$@"; }
serves() { test "$(wget -qO- "http://$1")" = "$2"; }
`
	dockerfile = "FROM $IMAGE\nRUN echo built >/built\n"
	feature    = `={"id": "tool", "version": "1.0.0", "containerEnv": {"TOOL": "yes"}}`
)

var layouts = map[string]layout{
	"postgres template": {
		folder: "/workspaces/p",
		files: []string{
			`.devcontainer/devcontainer.json={"dockerComposeFile": "docker-compose.yml", "service": "app",
				"workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}"}`,
			".devcontainer/Dockerfile=" + dockerfile,
			`.devcontainer/docker-compose.yml=services:
  app: {build: {context: .., dockerfile: .devcontainer/Dockerfile}, volumes: ["../..:/workspaces:cached"],
    network_mode: "service:db", ` + idle + `, ` + toldProject + `}
  db: {` + database + `}
volumes: {data: }`,
		},
		check: `test "$(ls /workspaces)" = p; soon serves 127.0.0.1:5432 $PROJECT`,
	},
	"rails": {
		folder: "/workspaces/p",
		files: []string{
			`.devcontainer/devcontainer.json={"dockerComposeFile": "compose.yaml", "service": "rails", "features": {"./tool": {}},
				"workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}", "containerEnv": {"PGHOST": "postgres"},
				"postCreateCommand": "sh .devcontainer/boot.sh"}`,
			".devcontainer/Dockerfile=" + dockerfile, ".devcontainer/boot.sh=echo gems >/opt/gems",
			".devcontainer/tool/devcontainer-feature.json" + feature, ".devcontainer/tool/install.sh=#!/bin/sh\ntouch /opt/gh\n",
			`.devcontainer/compose.yaml=services:
  rails: {build: {context: .., dockerfile: .devcontainer/Dockerfile}, volumes: ["../..:/workspaces:cached"],
    depends_on: [postgres, redis], ` + idle + `, ` + toldProject + `}
  postgres: {` + database + `}
  redis: {` + stock + `}
volumes: {data: }`,
		},
		check: `test "$(ls /workspaces)" = p; ls /opt/gems /opt/gh; soon serves $PGHOST:5432 $PROJECT`,
	},
	"mastodon": {
		folder: "/workspaces/mastodon",
		files: []string{
			`.devcontainer/devcontainer.json={"dockerComposeFile": "compose.yaml", "service": "app", "workspaceFolder": "/workspaces/mastodon",
				"onCreateCommand": "echo ${containerWorkspaceFolder} >/opt/order", "postCreateCommand": "echo setup >>/opt/order",
				"waitFor": "postCreateCommand"}`,
			".devcontainer/Dockerfile=" + dockerfile,
			`.devcontainer/compose.yaml=services:
  app: {build: {context: .., dockerfile: .devcontainer/Dockerfile}, volumes: ["..:/workspaces/mastodon:cached"],
    working_dir: /workspaces/mastodon/, ports: ["3000:3000", "4000:4000"], networks: [outer, inner], ` + idle + `, ` + toldProject + `}
  db: {networks: [inner], ` + database + `}
volumes: {data: }
networks: {outer: , inner: {internal: true}}`,
		},
		check: `test "$(echo $(cat /opt/order))" = "$PWD setup"; soon serves db:5432 $PROJECT`,
	},
	"immich": {
		folder: "/workspaces/immich",
		files: []string{
			`.devcontainer/devcontainer.json={"dockerComposeFile": ["../docker/dev.yml", "overrides.yml"], "service": "server",
				"runServices": ["server", "web", "database"], "workspaceFolder": "/workspaces/immich"}`,
			"server/Dockerfile=FROM $IMAGE AS dev\nFROM dev AS devcontainer\nRUN echo built >/built\n",
			`docker/dev.yml=name: photos
services:
  server: {container_name: photos_server, image: "photos-server:dev", build: {context: .., dockerfile: server/Dockerfile, target: dev},
    volumes: ["../server:/usr/src/app"], ports: ["2283:2283"], restart: always, depends_on: [database], ` + idle + `, ` + toldProject + `}
  web: {container_name: photos_web, volumes: ["../server:/usr/src/app", /usr/src/app/cache], depends_on: [server], ` + stock + `}
  learning: {image: never-started}
  database: {container_name: photos_postgres, ports: ["5432:5432"], ` + database + `}
volumes: {data: }`,
			`.devcontainer/overrides.yml=services:
  server:
    build: {target: devcontainer}
    volumes: !override ["..:/workspaces/immich", "modules:/workspaces/immich/server/node_modules"]
volumes: {modules: }`,
		},
		check:    `mounted $PWD/server/node_modules; soon serves photos_postgres:5432 $PROJECT`,
		services: map[string]string{"web": "/usr/src/app/version"},
	},
	"n8n": {
		folder: "/workspaces",
		files: []string{
			`.devcontainer/devcontainer.json={"dockerComposeFile": "docker-compose.yml", "service": "n8n", "workspaceFolder": "/workspaces",
				"mounts": ["type=bind,source=${localWorkspaceFolder},target=/workspaces,consistency=cached",
					"type=bind,source=${localEnv:HOME}/.config,target=/root/.config,consistency=cached"],
				"postCreateCommand": "touch /opt/installed", "postAttachCommand": "touch /dev/shm/attached"}`,
			".devcontainer/Dockerfile=" + dockerfile,
			`.devcontainer/docker-compose.yml=services:
  n8n: {build: ., volumes: ["..:/workspaces:cached"], ` + idle + `, ` + toldProject + `}
  postgres: {` + database + `}
volumes: {data: }`,
		},
		check: `ls /opt/installed /root/.config/go; soon ls /dev/shm/attached; soon serves postgres:5432 $PROJECT`,
	},
	"discourse": {
		folder: "/workspace/forum",
		files: []string{
			`.devcontainer/devcontainer.json={"image": "$IMAGE", "remoteUser": "dev", "remoteEnv": {"PGUSER": "forum"},
				"workspaceMount": "source=${localWorkspaceFolder},target=/workspace/forum,type=bind", "workspaceFolder": "/workspace/forum",
				"mounts": ["source=${localWorkspaceFolderBasename}-modules,target=${containerWorkspaceFolder}/node_modules,type=volume",
					"source=${localWorkspaceFolderBasename}-pg,target=/home/dev,type=volume"],
				"postStartCommand": "sh .devcontainer/start.sh"}`,
			// A second server on the same data would find another host's name there.
			".devcontainer/start.sh=test -e ~/index.html || hostname >~/index.html; httpd -p 9292 -h ~",
		},
		check: `test $(id -un)-$PGUSER = dev-forum; mounted $PWD/node_modules; soon serves 127.0.0.1:9292 $(hostname)`,
	},
	"claude code": {
		folder: "/workspace",
		files: []string{
			`.devcontainer/devcontainer.json={"build": {"dockerfile": "Dockerfile", "args": {"TZ": "${localEnv:NO_ZONE:UTC}"}},
				"runArgs": ["--cap-add=NET_ADMIN"], "remoteUser": "dev", "containerEnv": {"CONFIG_DIR": "/home/dev/.agent"},
				"mounts": ["source=history-${devcontainerId},target=/history,type=volume"],
				"workspaceMount": "source=${localWorkspaceFolder},target=/workspace,type=bind,consistency=delegated",
				"workspaceFolder": "/workspace", "postStartCommand": "touch /dev/shm/firewall", "waitFor": "postStartCommand"}`,
			".devcontainer/Dockerfile=FROM $IMAGE\nARG TZ\nENV TZ=$TZ\nUSER dev\n",
		},
		check: `test $TZ$CONFIG_DIR = UTC/home/dev/.agent; mounted /history; ls /dev/shm/firewall`,
	},
	"home assistant": {
		folder: "/workspaces/p",
		files: []string{
			`.devcontainer/devcontainer.json={"context": "..", "dockerFile": "../Dockerfile.dev", "appPort": [8123, "5683:5683/udp"],
				"runArgs": ["-e", "GIT_EDITOR=code --wait"], "postCreateCommand": "mkdir -p config && touch /opt/installed"}`,
			"Dockerfile.dev=FROM $IMAGE\nCOPY a.txt /opt/requirements\n",
		},
		check: `test "$GIT_EDITOR" = "code --wait"; ls /opt/installed /opt/requirements`,
	},
	"pytorch": {
		folder: "/workspace/torch",
		files: []string{
			`.devcontainer/cpu/devcontainer.json={"build": {"context": "./", "dockerfile": "../Dockerfile"}, "features": {"../tool": {}},
				"workspaceMount": "source=${localWorkspaceFolder},target=/workspace/torch,type=bind,consistency=cached",
				"workspaceFolder": "/workspace/torch", "postCreateCommand": "sh .devcontainer/tools.sh"}`,
			".devcontainer/cuda/devcontainer.json={}", ".devcontainer/Dockerfile=" + dockerfile,
			".devcontainer/tool/devcontainer-feature.json" + feature, ".devcontainer/tool/install.sh=#!/bin/sh\ntouch /opt/cargo\n",
			".devcontainer/tools.sh=ln -s /bin/busybox /opt/tool/true; echo 'export PATH=/opt/tool:$PATH' >>~/.profile",
		},
		check: `test $TOOL = yes; ls /opt/cargo; test $(which true) = /opt/tool/true`,
	},
	"superset": {
		folder: "/workspaces/p",
		files: []string{
			`.devcontainer/devcontainer.json={"image": "$IMAGE", "workspaceFolder": "/workspaces/${localWorkspaceFolderBasename}",
				"remoteEnv": {"PORT": "8088"}, "postCreateCommand": "touch /opt/venv", "postStartCommand": ["sh", ".devcontainer/start.sh"]}`,
			".devcontainer/start.sh=httpd -f -p $PORT -h . >/dev/null 2>&1 &",
		},
		check: `ls /opt/venv; soon serves 127.0.0.1:8088/server/version $(cat server/version)`,
	},
}

func TestLayouts(t *testing.T) {
	all := cases{}
	for name, l := range layouts {
		all[name] = l.test
	}
	all.run(t, &dockertest.Engine{Networks: true})
}

// project writes a project's files, and makes a sandbox in the store, which commands then use.
func (w *world) project(files ...string) {
	w.t.Helper()
	testenv.Program(w.t, "devcontainer", "@devcontainers/cli")
	testenv.Program(w.t, "docker-compose", "docker-compose")
	fill := strings.NewReplacer("$IMAGE", dockertest.Busybox, "$T/", w.Outside+"/", "$P/", w.Source+"/", "$STORE", w.Store)
	for _, file := range files {
		disktest.Write(w.t, w.Source, fill.Replace(file))
	}
	w.Sh("chmod -R a+rwX $P; snapfs mount $P")
	w.World = w.With("SNAPFS_SANDBOX=p")
}

// fork makes a fork, and returns the world in which commands use it.
func (w *world) fork(name string) *world {
	w.t.Helper()
	w.Snapfs("fork", name)
	return &world{w.With("SNAPFS_SANDBOX=" + name), w.t, w.engine}
}

// services starts a Compose project, and returns a function that runs a script
// in one of its services without the help of snapfs.
func (w *world) services() func(service, script string) string {
	w.t.Helper()
	project := w.Snapfs("run", "--no-step", "--", "sh", "-c", "echo $PROJECT")
	return func(service, script string) string {
		w.t.Helper()
		const label = "--filter label=com.docker.compose."
		find := fmt.Sprintf("docker ps -q %sproject=%s %[1]sservice=%[3]s", label, project, service)
		return w.With("SCRIPT=" + functions + script).Sh(`docker exec $(` + find + `) sh -ec "$SCRIPT"`)
	}
}

// shows checks that all the layout's containers have a version of the project, and
// that the main one has the same version of a file of its own.
func (l layout) shows(w *world, when, version string) {
	w.t.Helper()
	script := functions + "{ " + l.check + "; } >&2; pwd; cat server/version /tmp/version 2>/dev/null || true"
	want := l.folder + "\n" + version
	if version != "base" {
		want += "\n" + version
	}
	w.equal("the container "+when, w.Snapfs("run", "--no-step", "--", "sh", "-ec", script), want)
	for _, name := range slices.Sorted(maps.Keys(l.services)) {
		w.equal(name+" "+when, w.services()(name, "cat "+l.services[name]), version)
	}
}

// buildingFeatures lets one layout at a time use Features. Without BuildKit, the
// devcontainer program passes those of every project through one image name.
var buildingFeatures sync.Mutex

func (l layout) test(w *world) {
	if strings.Contains(strings.Join(l.files, "\n"), `"features"`) {
		buildingFeatures.Lock()
		defer buildingFeatures.Unlock()
	}
	w.project(append([]string{"server/version=base\n"}, l.files...)...)
	source := disktest.List(w.t, w.Source, disktest.Times)
	edit := func(w *world, version string) { w.step("echo " + version + " | tee server/version >/tmp/version") }

	edit(w, "one")
	l.shows(w, "after a step", "one")
	one := w.Snapfs("checkpoint")
	edit(w, "two")
	w.Snapfs("undo")
	l.shows(w, "after undo", "one")
	w.Snapfs("restore", "0")
	l.shows(w, "after restore 0", "base")
	w.Snapfs("restore", one)

	twin := w.fork("twin")
	l.shows(twin, "in a fork", "one")
	edit(twin, "forked")
	l.shows(twin, "after a step in the fork", "forked")
	l.shows(w, "beside its fork", "one")

	w.Snapfs("unmount")
	l.shows(w, "after unmount", "one")
	w.Snapfs("rollback")
	l.shows(w, "after rollback", "base")

	w.Sh("snapfs rm --force -s twin; snapfs rm --force -s p")
	w.equal("the source", disktest.List(w.t, w.Source, disktest.Times).Diff(source), "")
	w.prints("ls $SNAPFS_STORE/containers; docker volume ls -q --filter dangling=true | grep -E '^(history|p)-' || true", "engines")
}
