package containers

import (
	"fmt"
	"os"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

// threeEdits changes /etc, a directory of the image and the workspace.
const threeEdits = "echo one >/etc/motd; rm -r /opt/tool; echo new >new.txt"

// oneChangeset is what must hold in every kind of container.
func oneChangeset(w *world) {
	w.t.Helper()
	source, before := disktest.List(w.t, w.Source, disktest.Times), w.describe()
	w.step(threeEdits + "; sleep 777 >/dev/null 2>&1 &")
	w.prints("cat new.txt; snapfs diff --name-status", "new",
		"A\tnew.txt", "M\t/etc/motd", "D\t/opt/tool/README", "D\t/opt/tool/lib/a", "D\t/opt/tool/lib/b")
	w.contains("diff", w.Snapfs("diff"), "\n+new\n", "/etc/motd", "\n-welcome\n+one\n", "\n-a tool\n")
	// The patch is the workspace's alone.
	w.prints("snapfs diff >$T/patch; mkdir $T/to; cd $T/to; git apply ../patch; ls", "new.txt")

	w.step("echo two >/etc/motd")
	log := clitest.JSON[[]api.Checkpoint](w.World, "log")
	last := clitest.JSON[api.Shown](w.World, "show", strconv.Itoa(len(log)-1))
	if c := last.Changes; last.Kind != "step" || len(c) != 1 || c[0].Path != "/etc/motd" || c[0].Location != "container" {
		w.t.Fatalf("the second edit: %+v", last)
	}
	w.contains("show", w.Snapfs("show", strconv.Itoa(last.Number)), "\n-one\n+two")

	w.Snapfs("rollback")
	w.equal("the state after a rollback", w.describe(), before)
	w.prints("snapfs diff --name-status; ls; snapfs run --no-step -- ps | grep -c 777 || true", "a.txt", "sub", "0")
	w.equal("the source", disktest.List(w.t, w.Source, disktest.Times).Diff(source), "")
}

func inAnImage(w *world) {
	w.mountImage(dockertest.Busybox)
	id := w.containerID()
	oneChangeset(w)
	w.equal("the container", w.containerID(), id)
	w.prints("cd sub; snapfs run -- pwd", w.Source+"/sub")
	w.step(threeEdits)
	w.prints("snapfs commit >/dev/null; ls $P; cd /; snapfs rm -s p", "a.txt", "new.txt", "sub")
	w.gone("container", id)
}

func inANamedContainer(w *world) {
	name := w.start("")
	w.Sh("docker exec $NAME sh -c 'echo mine >/etc/mine'")
	w.mount("--in", "container:"+name)
	oneChangeset(w)
	// Edits travel both ways.
	w.prints("echo host >sub/b.txt; rm a.txt; snapfs run -- sh -c 'ls; cat sub/b.txt; mv sub moved'; ls", "sub", "host", "moved")
	w.prints("cd /; snapfs rm --force -s p; docker exec $NAME sh -c \"cat /etc/mine; test ! -e $P\"", "mine")
}

func asOrdinaryUser(w *world) {
	w.mountImage(dockertest.Busybox)
	oneChangeset(w)
	// What the container's root makes needs no sudo afterwards.
	w.step("mkdir made; echo root >made/file")
	w.prints("snapfs commit >/dev/null; stat -c %u $P/made/file; snapfs restore 0 >/dev/null; ls", strconv.Itoa(os.Getuid()), "a.txt", "sub")
	w.Sh(`echo '{"image": "'$IMAGE'"}' >.devcontainer.json`)
	w.fails(125, "snapfs run --in devcontainer -- true", "user_allow_other", "/etc/fuse.conf", "--allow-other")
	w.Sh("cd /; snapfs rm --force -s p")
}

func containerAlone(w *world) {
	name := w.start("")
	w.Sh("docker exec $NAME sh -c 'echo mine >/etc/mine'; snapfs mount container:$NAME")
	w.World = w.With("SNAPFS_SANDBOX=" + name)
	w.step("echo step >/etc/motd")
	w.prints("docker exec $NAME rm /etc/mine; snapfs diff --name-status", "D\t/etc/mine", "M\t/etc/motd")
	w.prints("snapfs rollback >/dev/null; docker exec $NAME cat /etc/mine /etc/motd", "mine", "welcome")
	// The edit from outside was saved first.
	w.prints("snapfs show 2 --name-status | tail -1", "D\t/etc/mine")
	w.fails(1, "snapfs commit", "the container itself")
	w.fails(1, "snapfs mount container:$NAME --name again", "already keeps")
	w.fails(1, "snapfs mount container:nonesuch", "no such container")
	w.prints("docker rm -f $NAME >/dev/null; snapfs restore 1 >/dev/null; snapfs rm; docker exec $NAME cat /etc/motd; snapfs ls --json", "step", "[]")
}

func undoForkAndPaths(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step(threeEdits)
	w.step("echo later >/etc/later")
	w.Sh("snapfs fork twin $T/twin; snapfs undo 1")
	w.equal("after an undo", w.step("cat /etc/motd /etc/later /opt/tool/README; ls"), "welcome\nlater\na tool\na.txt\nsub")
	w.prints("cd $T/twin; snapfs run -- sh -c 'cat /etc/motd new.txt; ls /opt; echo twin >/etc/later'", "one", "new")
	w.prints("snapfs cat /etc/later; snapfs cat 1:/etc/motd; snapfs diff --name-status -- /etc", "later", "one", "A\t/etc/later")
	w.prints("snapfs restore 1 /etc/motd >/dev/null; snapfs run -- cat /etc/motd /opt/tool/README", "one", "a tool")
	w.step("echo again >/etc/later")
	w.fails(3, "snapfs undo 2", "/etc/later")
	w.fails(4, "snapfs run --rollback-on-failure -- sh -c 'rm /etc/later; exit 4'")
	w.equal("after a failed step", w.step("cat /etc/later"), "again")
	if log := clitest.JSON[[]api.Checkpoint](w.World, "log", "/opt/tool"); len(log) != 2 {
		w.t.Errorf("the log of a path: %+v", log)
	}
}

// checkpoint makes one, and returns its number and its image.
func (w *world) checkpoint() (number, image string) {
	w.t.Helper()
	number = w.Snapfs("checkpoint")
	shown := clitest.JSON[api.Shown](w.World, "show", number)
	if len(shown.Images) != 1 {
		w.t.Fatalf("the images of %+v", shown)
	}
	return number, shown.Images[0]
}

func snapshotsAreImages(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step(threeEdits)
	_, image := w.checkpoint()
	w.prints("docker run --rm --network none "+image+" sh -c 'cat /etc/motd; ls /opt'", "one")
	_, again := w.checkpoint()
	w.equal("the image of an unchanged container", again, image)

	id := w.containerID()
	w.Sh("snapfs fork twin $T/twin; snapfs gc; docker inspect " + id + "; cd /; snapfs rm --force -s p; snapfs gc; docker image inspect " + image)
	w.gone("container", id)
	w.In(w.Root).Sh("snapfs rm --force -s twin; docker image inspect $IMAGE")
	w.gone("image", image)
}

func stoppedOrRemoved(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step(threeEdits)
	want := w.describe()
	for _, accident := range []string{"docker kill ", "docker rm -f "} {
		w.step("echo two >/etc/motd; touch /etc/extra")
		w.Sh(accident + w.containerID() + "; snapfs restore 1")
		w.equal("the state after "+accident, w.describe(), want)
	}
	w.Sh("docker rm -f " + w.containerID())
	w.equal("the state of a container that is made again on use", w.describe(), want)
}

func noShell(w *world) {
	w.mountImage(dockertest.NoShell)
	w.Sh("snapfs run -- cp -r /opt/tool /copy; snapfs run -- rm -r /opt /tools; snapfs restore 0")
	w.prints("snapfs run -- cat /opt/tool/README; snapfs diff --name-status", "a tool")
	w.fails(1, "snapfs run -- cat /copy/README")
}

// An image holds at most 125 layers, so their number must not grow.
func manyRounds(w *world) {
	rounds := 3
	if asked := os.Getenv("SNAPFS_TEST_ROUNDS"); asked != "" {
		rounds, _ = strconv.Atoi(asked)
	}
	w.mountImage(dockertest.Busybox)
	for round := range rounds {
		id := w.step(fmt.Sprint("echo ", round, " >/etc/motd; hostname"))
		number, image := w.checkpoint()
		w.prints("docker rm -f "+id+" >/dev/null; snapfs restore "+number+" >/dev/null; snapfs run -- cat /etc/motd; "+
			"docker image inspect -f '{{len .RootFS.Layers}}' "+image, strconv.Itoa(round), "2")
	}
}

func volumeIsNotCovered(w *world) {
	w.mountImage(dockertest.Volume)
	id := w.step("echo precious >/data/db; echo one >/etc/motd; hostname")
	w.fails(0, "snapfs checkpoint", "do not cover /data")
	w.contains("show", w.Snapfs("show", "2"), "Not covered:", "/data")
	w.Sh("snapfs rollback; docker rm -f " + id + "; snapfs restore 2")
	w.equal("the volume", w.step("cat /data/db"), "precious")
}

func secretIsKeptOut(w *world) {
	w.mount("--in", "container:"+w.start("-e TOKEN=hunter2"))
	w.prints("OTHER=hunter3 HIDDEN=x snapfs run -e OTHER -- sh -c 'touch /etc/new; echo $TOKEN $OTHER $HIDDEN'", "hunter2 hunter3")
	number, image := w.checkpoint()
	w.prints("(docker save "+image+"; snapfs log --json; cat $SNAPFS_STORE/packs/*) | grep -ac hunter || true", "0")
	w.prints("docker rm -f $NAME >/dev/null; snapfs restore "+number+" >/dev/null; docker exec $NAME sh -c 'echo $TOKEN'", "hunter2")
}

func sourceBoundIsRefused(w *world) {
	w.mount("--in", "container:"+w.start("-v $P:/app"))
	w.fails(125, "snapfs run -- touch /app/escaped", "read-write", "miss the sandbox")
	w.Sh("docker rm -f $NAME")
	w.start("-v $P:$P:ro")
	w.step("touch made")
	w.prints("ls . $P | grep -c 'made\\|escaped'", "1")
}

func pulledSandbox(w *world) {
	w.mount("--in", "container:"+w.start(""))
	w.step(threeEdits)
	w.Sh("snapfs push $T/remote; snapfs rollback")
	home := w.World
	w.World = w.WithStore(w.Outside + "/store").In(w.Outside)
	w.prints("snapfs pull $T/remote p $T/m >/dev/null; cd $T/m; snapfs diff --name-status | grep -c ^.", "5")
	w.prints("cd $T/m; snapfs run --in container:$NAME -- cat /etc/motd new.txt", "one", "new")
	// A name in a checkpoint gives no hold on the container that has it here.
	w.prints("docker exec $NAME cat /etc/motd; cd $T/m; snapfs diff --name-status | grep -c ^.", "welcome", "5")

	// A later pull reaches a container that is in use.
	w.Sh("cd $T/m; snapfs push $T/second")
	w.World = home
	w.Sh("snapfs pull $T/second p $T/back --name back; cd $T/back; snapfs run --in container:$NAME -- true; snapfs push $T/third")
	w.World = w.WithStore(w.Outside + "/store").In(w.Outside + "/m")
	w.Sh("snapfs pull $T/third back $T/m2; cd $T/m2; snapfs run --in container:$NAME -- sh -c 'echo three >/etc/motd'; snapfs push $T/third")
	w.World = home.In(w.Outside + "/back")
	w.prints("snapfs pull $T/third back >/dev/null; snapfs run --in container:$NAME -- cat /etc/motd", "three")
}
