package containers

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

// What the user and other sandboxes have on the engine is not a sandbox's to change.
func TestBystanders(t *testing.T) {
	cases{
		"namesake":       namesakeIsNotAdopted,
		"network":        sharedNetworkStays,
		"image":          builtImageKeepsOffTheUsersName,
		"volume of own":  volumeOfTheSourceIsRefused,
		"volumes from":   inheritedVolumeIsRefused,
		"port":           portOfAnotherProgram,
		"other commands": mountsFollowTakePullAndWrite,
	}.run(t, &dockertest.Engine{Networks: true})
}

func namesakeIsNotAdopted(w *world) {
	w.project(`.devcontainer.json={"image": "$IMAGE", "runArgs": ["--name=dev", "--network=none"]}`)
	w.step("echo kept >/marker")
	w.Sh("docker rm -f dev; docker run -d --init --network none --name dev $IMAGE sleep 3600")
	w.equal("the devcontainer", w.step("touch /sandboxed; cat /marker a.txt"), "kept\na")
	w.Sh("snapfs rm --force -s p; docker exec dev test ! -e /sandboxed")
}

func sharedNetworkStays(w *world) {
	w.compose("/src", `  app: {volumes: ["..:/src"], networks: [shared, lone], `+stock+`}
networks: {shared: {name: shared}, lone: {name: lone}}`)
	w.step("true")
	w.Sh("docker run --name neighbour --network shared $IMAGE true; snapfs rm --force -s p; docker start neighbour")
	w.gone("network", "lone")
}

func builtImageKeepsOffTheUsersName(w *world) {
	w.compose("/src", `  app: {image: "shop:dev", build: ., volumes: ["..:/src"], network_mode: none, `+idle+`}`, ".devcontainer/Dockerfile="+dockerfile)
	const id = "docker image inspect -f '{{.Id}}' shop:dev"
	users := w.Sh("docker tag $IMAGE shop:dev; " + id)
	w.equal("the built image", w.step("cat /built"), "built")
	w.prints(id, users)
	built := w.Sh("docker inspect -f '{{.Image}}' " + w.containerID())
	w.Sh("snapfs rm --force -s p")
	w.prints(id, users)
	w.gone("image", built)
}

// startWithSourceVolume starts a container with a volume that is another name for a part of the source.
func (w *world) startWithSourceVolume(volume string) string {
	w.Sh("docker volume create -o type=none -o o=bind -o device=$P/sub " + volume)
	return w.start("-v " + volume + ":/code")
}

func volumeOfTheSourceIsRefused(w *world) {
	w.mount()
	w.fails(125, "snapfs run --in container:"+w.startWithSourceVolume("own")+" -- touch /code/leak", "/code", "real files")
	w.prints("ls $P/sub", "b.txt")
}

func inheritedVolumeIsRefused(w *world) {
	name := w.startWithSourceVolume("inherited")
	w.compose("/src", `  app: {volumes: ["..:/src"], network_mode: none, `+stock+`}
  writer: {image: "$IMAGE", network_mode: none, volumes_from: ["container:`+name+`"], command: touch /code/leak}`)
	w.fails(125, "snapfs run -- true", "writer", "/code", "real files")
	w.prints("ls $P/sub; docker exec $NAME ls /code", "b.txt", "b.txt")
}

func portOfAnotherProgram(w *world) {
	// On the engine's own network, this holds the port as any program of the host would.
	const hold = "docker run -d --init --network host --name holder $IMAGE httpd -f -p 3002; " +
		"until docker exec holder nc 127.0.0.1 3002 </dev/null; do sleep 0.1; done; "
	w.project(`.devcontainer.json={"image": "$IMAGE", "appPort": 3002}`)
	w.fails(125, hold+"snapfs run -- true", "3002", "already in use", "stop what has it")
	w.Sh("docker rm -f holder; snapfs run -- true; snapfs unmount")
	w.fails(125, hold+"snapfs run -- true", "3002", "already in use")
	w.Sh("docker rm -f holder; snapfs run -- true")
}

func mountsFollowTakePullAndWrite(w *world) {
	w.compose("/src", `  app: {volumes: ["..:/src"], network_mode: none, `+stock+`, `+toldProject+`}
  proxy: {volumes: ["../a.txt:/conf:ro"], volumes_from: [app], network_mode: none, `+stock+`}`)
	in := w.services()
	w.Sh("echo written | snapfs write a.txt")
	w.equal("after write", in("proxy", "cat /conf /src/a.txt"), "written\nwritten")

	w.fork("twin").Sh("echo taken | snapfs write a.txt")
	w.Snapfs("take", "twin")
	w.equal("after take", in("proxy", "cat /conf"), "taken")

	w.Snapfs("push", w.Outside+"/remote")
	w.WithStore(w.Outside + "/store").Sh("snapfs pull $T/remote p $T/m; echo pulled >$T/m/a.txt; snapfs push $T/remote")
	w.Snapfs("pull", w.Outside+"/remote", "p")
	w.equal("after pull", in("proxy", "cat /conf"), "pulled")
}
