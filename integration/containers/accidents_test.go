package containers

import (
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// What no step has fetched from a copy of the workspace is uncommitted work too.
func resultsOutsideSteps(w *world) {
	w.mount("--in", "container:"+w.start(""))
	w.Sh("snapfs run --no-step -- touch first")
	w.fails(1, "cd /; snapfs rm -s p", "first")
	w.prints("docker exec $NAME touch $P/second; snapfs commit >/dev/null; ls $P", "a.txt", "first", "second", "sub")
	w.prints("docker exec $NAME sh -c \"echo third >$P/a.txt\"; snapfs cat a.txt", "third")
}

// A copy of the workspace keeps what cannot come back from it.
func copyKeepsExcluded(w *world) {
	w.Sh("mkdir $P/deps")
	w.mount("--in", "container:"+w.start(""), "--exclude", "deps")
	w.step("mkdir deps; echo built >deps/lib")
	w.equal("the next step", w.step("cat deps/lib"), "built")
	w.prints("snapfs diff --name-status; ls $P/deps")
}

// An undo of something else must not take back what a server writes meanwhile.
func serverKeepsWriting(w *world) {
	w.mount("--in", "container:"+w.start(""))
	w.step("echo one >/etc/motd; touch new.txt")
	w.Sh(`docker exec -d $NAME sh -c 'exec 3>>/log; while [ ! -e /stop ]; do echo $((i+=1)) >&3; usleep 2000; done; echo end >&3; touch /stopped'`)
	w.Sh("until docker exec $NAME test -s /log; do :; done; snapfs restore 0 new.txt; snapfs undo 1")
	w.prints("docker exec $NAME sh -c 'touch /stop; until [ -e /stopped ]; do usleep 2000; done; cat /etc/motd; head -1 /log; tail -1 /log'", "welcome", "1", "end")
}

// The user's container is not made again, or kept stopped, by what has no need to.
func ownContainerIsSpared(w *world) {
	w.mount("--in", "container:"+w.start(""))
	w.step("touch /extra")
	id := w.containerID()
	w.Sh("docker pause $NAME")
	w.fails(1, "snapfs restore 0", "docker unpause")
	w.fails(125, "snapfs run -- true", "docker unpause")
	w.Sh("docker unpause $NAME")
	w.equal("the container", w.step("hostname; ls /extra"), id+"\n/extra")

	w.Sh("docker rm -f $NAME; snapfs run --in host -- touch new.txt; snapfs undo; snapfs restore 0 a.txt")
	w.gone("container", "$NAME")

	// Another image under its name stops only what needs the container.
	w.Sh("docker run -d --init --network none --name $NAME " + dockertest.Volume + " sleep 3600; touch new.txt")
	w.fails(0, "snapfs checkpoint && snapfs commit && test -e $P/new.txt", "another image")
	w.fails(1, "snapfs rollback", "another image")
	w.fails(125, "snapfs run -- true", "another image")
}

func unusableContainers(w *world) {
	w.Sh("docker run --network none --name ended$$ $IMAGE true; snapfs mount $P $M --in container:ended$$")
	w.fails(125, "snapfs run -s p -- sleep 777", "main process", "--in image:")
	w.fails(125, "snapfs run -s p --in container:"+w.start("--read-only")+" -- true", "read-only", "--in image:")
	w.Sh("snapfs rollback -s p")
}

// As after docker system prune --all, and a new pull.
func imageIsPruned(w *world) {
	name := w.start("")
	const build = "docker commit -c 'VOLUME /data' $NAME $NAME-image"
	w.Sh(build)
	w.mountImage(name + "-image")
	id := w.step(threeEdits + "; echo precious >/data/db; hostname")
	w.step("echo two >/etc/motd")
	w.Sh("docker rm -f " + id + "; docker rmi $NAME-image; snapfs restore 1")
	w.Sh("docker exec $NAME touch /newer; " + build)
	w.equal("the new container", w.step("cat /etc/motd /data/db; ls /opt /newer"), "one\nprecious\n/newer\n\n/opt:")
	w.prints("snapfs diff --name-status | grep -c .", "5")
}

// The usual Compose devcontainer shares its database's network, and is built.
func composeAfterARestart(w *world) {
	testenv.Program(w.t, "docker-compose", "docker-compose")
	w.devcontainer(`"dockerComposeFile": "compose.yml", "service": "app", "workspaceFolder": "/src", `+hooks,
		"Dockerfile=FROM $IMAGE\nLABEL test=$T\n",
		`compose.yml=services:
  app: {build: {context: ., network: none}, command: sleep 3600, init: true, network_mode: "service:db", volumes: ["..:/src", "$T:/out"]}
  db: {image: "$IMAGE", command: sleep 3600, init: true, network_mode: none, labels: {test: "$T"}}
`)
	const running = "docker ps -q --filter label=test=$T"
	w.prints("snapfs run -- touch /kept; docker kill $("+running+") >/dev/null; snapfs run -- ls /kept; "+running+" | wc -l", "/kept", "2")

	// After a prune it is started anew, with its files and without its create hooks.
	w.prints("docker rm -f $("+running+") >/dev/null; snapfs run -- ls /kept; "+running+" | wc -l; grep -c create $T/hooks", "/kept", "2", "1")

	// What the user runs from a snapshot has the project's label from its image.
	_, image := w.checkpoint()
	mine := w.Sh("docker create --network none " + image + " true")
	w.World = w.In(w.Root)
	w.prints("snapfs rm --force -s p; docker ps -aq --no-trunc --filter label=test=$T", mine)
}
