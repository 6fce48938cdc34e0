package containers

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

func TestProjects(t *testing.T) {
	cases{
		"bind above":     bindAboveTheProject,
		"nested":         nestedDevcontainer,
		"step runs":      runningStepIsSpared,
		"binds":          bindsOfTheSourceAndTheStore,
		"mounts":         mountsFollowTheSandbox,
		"hooks":          hooksFollowTheSpecification,
		"failing hooks":  hooksThatFailOrNeverEnd,
		"side by side":   forksRunSideBySide,
		"own near store": ownContainerWithTheStoreIsRefused,
	}.run(t, &dockertest.Engine{Networks: true})
}

// compose makes a project whose main service, app, works in folder.
func (w *world) compose(folder, yaml string, files ...string) {
	w.t.Helper()
	config := `.devcontainer/devcontainer.json={"dockerComposeFile": "compose.yml", "service": "app", "workspaceFolder": "` + folder + `"}`
	w.project(append(files, config, ".devcontainer/compose.yml=services:\n"+yaml)...)
}

func bindAboveTheProject(w *world) {
	w.compose("/workspaces/p", `  app: {volumes: ["../..:/workspaces"], `+stock+`}`)
	twin := w.fork("twin")
	first := twin.Try("snapfs", "run", "--", "touch", "forked")
	w.equal("the parent's changes", w.Snapfs("diff", "--name-status"), "")
	twin.prints("snapfs diff --name-status; snapfs run -- ls /workspaces", "A\tforked", "p")
	w.contains("the first run", first.Stderr, "shows only the sandbox, at /workspaces/p")
}

func nestedDevcontainer(w *world) {
	w.InitRepo(w.Source)
	w.project(`sub/.devcontainer.json={"image": "${localEnv:NAME}", "initializeCommand": "docker network create host || true"}`)
	const inSub = "cd $SNAPFS_STORE/mnt/p/sub; "
	// What the engine has refused to initializeCommand is not the cause.
	w.fails(125, inSub+"snapfs run -- true", "@devcontainers/cli")
	w.prints(inSub+"NAME=$IMAGE snapfs run -- sh -c 'pwd; cat ../a.txt'", "/workspaces/p/sub", "a")
}

func runningStepIsSpared(w *world) {
	w.project(`.devcontainer.json={"image": "$IMAGE", "mounts": ["type=bind,source=${localWorkspaceFolder}/a.txt,target=/conf"]}`)
	server := w.begin("echo ready; until test -e /stop; do usleep 10000; done", new(strings.Builder))
	w.fails(0, "echo new >$P/a.txt; snapfs update", "until its running step has ended", "a.txt")
	w.Sh("snapfs run --no-step -- touch /stop")
	disktest.Must(w.t, server.Wait())
	w.equal("the bind", w.step("cat /conf"), "new")
}

func bindsOfTheSourceAndTheStore(w *world) {
	w.Sh("ln -s $P/sub $T/shortcut; ln -s $P/sub $P/absolute; echo beside >$T/file")
	w.compose("/src", `  app: {volumes: ["..:/src", "$P/sub:/real", "$T/shortcut:/shortcut", "../absolute:/absolute", "../../t/file:/beside",
    "device:/device"], `+stock+`, `+toldProject+`}
  other: {volumes: ["$P/:/real", "../data:/data", "${EXTRA:-/dev/null}:/extra:ro"], `+stock+`}
volumes: {device: {driver_opts: {type: none, o: bind, device: "$P/sub"}}}`, "data/")
	w.fails(125, "EXTRA=$SNAPFS_STORE snapfs run -- true", "other", "/extra", "the store")
	w.Sh("snapfs fork twin $T/forks/twin")
	w.fails(125, "EXTRA=$T/forks snapfs run -- true", "/extra", "the sandbox twin")

	w.equal("a file beside the source", w.step("touch /real/1 /shortcut/2 /absolute/3 /device/4; cat /beside"), "beside")
	w.services()("other", "touch /real/sub/5")
	w.prints("snapfs diff --name-status | cut -f2; ls $P/sub", "sub/1", "sub/2", "sub/3", "sub/4", "sub/5", "b.txt")

	// The engine would follow this link at the next start.
	w.Sh("cd $SNAPFS_STORE/*/p/; rmdir data; ln -s $P data")
	w.fails(0, "snapfs run -- true", "other stays stopped", "/data", "real files")
}

func ownContainerWithTheStoreIsRefused(w *world) {
	w.mount()
	w.fails(125, "snapfs run --in container:"+w.start("-v $SNAPFS_STORE:/store")+" -- true", "/store", "the store")
}

func mountsFollowTheSandbox(w *world) {
	w.compose("/src", `  app: {volumes: ["..:/src", "modules:/src/node_modules"], `+stock+`, `+toldProject+`}
  proxy: {volumes: ["../a.txt:/conf:ro", "../sub:/site"], `+stock+`}
  beside: {network_mode: "service:proxy", `+stock+`}
  db: {`+stock+`}
volumes: {modules: }`)
	in := w.services()
	in("app", "echo kept >/src/node_modules/lib")
	in("db", "touch /dev/shm/never-restarted")
	shows := func(when, conf string) {
		w.t.Helper()
		w.equal("the volume "+when, in("app", "cat /src/node_modules/lib"), "kept")
		w.equal("the binds "+when, in("proxy", "cat /conf /site/b.txt"), conf+"\nb")
	}
	restored := w.Try("snapfs", "restore", "0")
	shows("after restore", "a")
	w.contains("restore", restored.Stderr, "restarting app", "node_modules")

	w.step("echo edited >a.txt")
	shows("after an edit in place", "edited")
	w.Snapfs("undo")
	shows("after undo", "a")
	w.Sh("echo updated >$P/a.txt; snapfs update")
	shows("after update", "updated")
	w.step("sed -i s/updated/renamed/ a.txt; mv sub old; cp -r old sub; rm -r old")
	w.step("true")
	shows("after a tool replaced them", "renamed")
	const network = "readlink /proc/self/ns/net"
	w.equal("the shared network", in("beside", network), in("proxy", network))

	// A stopped container's files are read without making anything where the sandbox was.
	w.Sh("snapfs unmount; snapfs status; snapfs checkpoint; test -z \"$(ls -A $SNAPFS_STORE/*/p/ 2>/dev/null)\"")
	w.Sh("snapfs mount -s p $T/moved; snapfs run -- true")
	shows("after a move", "renamed")
	pid := clitest.JSON[api.Owner](w.World, "daemon", "status").PID
	w.Sh(fmt.Sprintf("kill -9 %d; while [ -e /proc/%[1]d/fd/0 ]; do sleep 0.05; done; snapfs run -- true", pid))
	shows("after the daemon was killed", "renamed")
	in("db", "ls /dev/shm/never-restarted")

	// The engine would make a directory in place of the file.
	w.Sh("rm $T/moved/a.txt")
	w.fails(0, "snapfs run -- test ! -e a.txt", "proxy", "a.txt", "stays stopped")
	w.Sh("snapfs restore base a.txt")
	w.equal("the file that is back", in("proxy", "cat /conf"), "updated")
}

// log is a hook that adds a word to $T/hooks.
func log(hook, word string) string {
	return fmt.Sprintf(`"%sCommand": "echo %s >>/out/hooks", `, hook, word)
}

const logged = `"image": "$IMAGE", "mounts": ["type=bind,source=$T/,target=/out"]`

// ran checks the words that hooks have logged since it was last called.
func (w *world) ran(words ...string) {
	w.t.Helper()
	w.prints("cat $T/hooks; : >$T/hooks", words...)
}

func hooksFollowTheSpecification(w *world) {
	w.project("init.sh=echo init >>$T/hooks", `.devcontainer.json={"initializeCommand": "sh init.sh", `+log("onCreate", "create")+`
		"updateContentCommand": ["sh", "-c", "echo 'export LOGIN=first GONE=no BOTH=login' >~/.profile"],
		"postCreateCommand": {"a": "echo $BOTH >>/out/hooks", "b": ["sh", "-c", "echo $BOTH >>/out/hooks"]},
		"postStartCommand": "httpd -p 80; echo start-$LOGIN >>/out/hooks", "waitFor": "postStartCommand",
		"remoteEnv": {"BOTH": "remote", "GONE": null}, "runArgs": ["--rm"], `+logged+`}`)
	const look = "wget -qO- http://127.0.0.1/a.txt; echo $LOGIN $BOTH $GONE"
	w.equal("the first step", w.step(look), "a\nfirst remote")
	w.ran("init", "create", "remote", "remote", "start-first")

	w.step("echo export LOGIN=second >~/.profile")
	w.equal("after a change of the profile", w.step("echo $LOGIN"), "second")
	w.ran()
	w.equal("a fork", w.fork("twin").step(look), "a\nsecond remote")
	w.ran("init", "start-second")
	w.Snapfs("rollback")
	w.ran("init", "start-first")
	w.prints("snapfs diff --name-status; snapfs daemon stop >/dev/null")
	w.equal("after a restart of the daemon", w.step(look), "a\nfirst remote")
	w.ran("init", "start-first")

	// What the sandbox has changed does not run on the host.
	w.step("echo 'echo changed >>" + w.Outside + "/hooks' >init.sh")
	w.fails(0, "snapfs unmount; snapfs run -- true", "initializeCommand", "init.sh")
	w.ran("start-first")
}

func hooksThatFailOrNeverEnd(w *world) {
	w.project(`.devcontainer.json={"postCreateCommand": "echo the-$((6*7))-reason; test -e /out/mended", ` + log("postStart", "start") + `
		"postAttachCommand": "httpd -f -p 80", ` + logged + `}`)
	w.fails(125, "touch $T/hooks; snapfs run -- true", "postCreateCommand", "the-42-reason")
	w.ran()
	w.fails(0, "touch $T/mended; snapfs run -- true", "in the background")
	w.step(functions + "soon serves 127.0.0.1/a.txt a")
	w.ran("start")
}

func forksRunSideBySide(w *world) {
	w.compose("/src", `  app: {container_name: shop, ports: ["3001:80"], volumes: ["..:/src", "cache:/cache", "own:/own"], `+stock+`, `+toldProject+`}
volumes: {cache: {name: shop-cache}, own: }
networks: {default: {ipam: {config: [{subnet: "${SUBNET:-10.99.1.0/24}"}]}}}`)
	w.step("touch /cache/shared /own/mine")
	twin := w.fork("twin")
	r := twin.Try("snapfs", "run", "--", "true")
	_, failure, _ := strings.Cut(r.Stderr, "did not start")
	if r.Code != 125 || strings.Count(failure, "\n") > 4 {
		w.t.Fatalf("a fork with the same subnet: %+v", r)
	}
	w.contains("the error", failure, "make the network default", "overlaps", "subnet")

	twin.fails(0, "SUBNET=10.99.2.0/24 snapfs run -- test -e /cache/shared -a ! -e /own/mine",
		"the name shop is taken", "the port 3001/tcp is taken", "the volume shop-cache, with the sandbox p", "start empty", "/own")
	w.fails(0, "snapfs env", "the volume shop-cache, with the sandbox twin")
	w.prints("snapfs rm --force -s twin >/dev/null; docker exec shop ls /cache /own; docker port shop | head -1",
		"/cache:", "shared", "", "/own:", "mine", "80/tcp -> 0.0.0.0:3001")
}
