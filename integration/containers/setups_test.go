package containers

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

// setUp is an engine, and who runs snapfs beside it.
type setUp struct {
	name                      string
	podman, rootless, current bool
	// root says that snapfs is run by root, and not by an ordinary user.
	root bool
	// always says that "make test" runs the cases of layers here. The rest is for "make engines".
	always bool
}

var setUps = []setUp{
	{name: "docker-root", root: true},
	{name: "docker-user", always: true},
	{name: "docker-rootless", rootless: true, always: true},
	{name: "containerd-root", current: true, root: true},
	{name: "containerd-user", current: true},
	{name: "containerd-rootless", current: true, rootless: true},
	{name: "podman4-rootless", podman: true, rootless: true},
	{name: "podman5-root", podman: true, current: true, root: true},
	{name: "podman5-rootless", podman: true, current: true, rootless: true},
}

// layerCases are about finding what changed in a container.
var layerCases = cases{
	"cost":   aStepCostsWhatItChanged,
	"owners": ownersAreListedAndUndone,
	"subtle": subtleChangesAreSeen,
}

// coreCases must hold in every set-up.
var coreCases = cases{
	"image":              inAnImage,
	"named":              inANamedContainer,
	"container alone":    containerAlone,
	"history":            undoForkAndPaths,
	"snapshots":          snapshotsAreImages,
	"stopped or removed": stoppedOrRemoved,
	"no shell":           noShell,
	"rounds":             manyRounds,
	"volume":             volumeIsNotCovered,
	"secret":             secretIsKeptOut,
	"streams":            streamsAndSignals,
	"pull":               pulledSandbox,
	"outside steps":      resultsOutsideSteps,
	"server":             serverKeepsWriting,
}

func TestSetUps(t *testing.T) {
	long := os.Getenv(dockertest.CurrentVar) != ""
	for _, s := range setUps {
		all := maps.Clone(layerCases)
		if long {
			maps.Copy(all, coreCases)
			all["reader"] = readerComesAndGoes
		}
		if s.podman && s.rootless {
			all["own namespace"] = ownNamespaceIsAskedOfTheEngine
		}
		if s.always || long {
			t.Run(s.name, func(t *testing.T) { s.run(t, all) })
		}
	}
}

// TestBenchInSetUps prints the benchmark's row for containers in each set-up.
func TestBenchInSetUps(t *testing.T) {
	if os.Getenv("SNAPFS_TEST_BENCH") == "" {
		t.Skip(`"make bench-engines" runs this`)
	}
	for _, s := range setUps {
		if s.podman && !s.current {
			continue // Podman 4 refuses the request of "docker commit", which is the peer.
		}
		t.Run(s.name, func(t *testing.T) {
			s.run(t, cases{"bench": func(w *world) {
				report := w.Sh("for i in $(seq 50); do echo $i >$P/$i.txt; done; snapfs bench $P --rows container --engine $DOCKER_HOST --image $IMAGE")
				w.contains("the report", report, "container step")
				w.t.Log(report)
			}})
		})
	}
}

// run starts the set-up's engine, and runs the cases side by side as its user.
func (s setUp) run(t *testing.T, all cases) {
	// The process that runs as an ordinary user is told the engine of its parent.
	if os.Getenv(hostVar) == "" {
		engine := &dockertest.Engine{Podman: s.podman, Rootless: s.rootless, Current: s.current}
		t.Cleanup(engine.Stop)
		t.Setenv(hostVar, engine.Use(t).Host)
		if !s.root && !s.rootless {
			disktest.Must(t, os.Chown(engine.Socket(), disktest.Nobody, -1))
		}
	}
	runAll := func(t *testing.T) {
		for name, test := range all {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newWorld(t, nil, os.Getenv(hostVar)))
			})
		}
	}
	if s.root {
		runAll(t)
	} else {
		clitest.AsUser(t, runAll)
	}
}

// The cost is told by what the engine sends, which no load on the machine changes.
func aStepCostsWhatItChanged(w *world) {
	meter := dockertest.NewMeter(w.t, os.Getenv(hostVar))
	w.World = w.With("DOCKER_HOST=" + meter.Host)
	w.mountImage(dockertest.Busybox)
	w.step("mkdir /many; i=0; while [ $i -lt 2000 ]; do printf %1000s $i >/many/$i; i=$((i+1)); done")
	// A file that was written just before it was read is read once more.
	w.step("true")
	before := meter.Received()
	w.step("echo edited >/many/7")
	if sent := meter.Received() - before; sent > 150_000 {
		w.t.Errorf("the engine sent %d bytes for a step that edited one file of 2,000", sent)
	}
	w.prints("snapfs show 3 --name-status | tail -1; snapfs cat /many/7", "M\t/many/7", "edited")
}

func ownersAreListedAndUndone(w *world) {
	const owners = "snapfs run --no-step -- stat -c %u:%g /etc/motd /opt/tool /made"
	w.mountImage(dockertest.Busybox)
	if said := w.Sh("snapfs run -- sh -c 'echo made >/made' 2>&1"); strings.Contains(said, "warning") {
		w.t.Fatal(said)
	}
	w.step("chown dev:dev /etc/motd /opt/tool /made")
	w.prints("snapfs diff 1 2 --name-status", "M\t/etc/motd", "M\t/made", "M\t/opt/tool")
	w.contains("show", w.Sh("snapfs show 2 2>&1"), "/etc/motd", "owner 1000:1000")
	w.prints("snapfs undo >/dev/null; "+owners, "0:0", "0:0", "0:0")

	// Later work stays, in the same files too.
	w.prints("snapfs restore 2 >/dev/null; "+owners, "1000:1000", "1000:1000", "1000:1000")
	w.step("echo later >>/etc/motd")
	w.prints("snapfs undo 2 >/dev/null; "+owners+"; snapfs cat /etc/motd", "0:0", "0:0", "0:0", "welcome", "later")
	w.prints("snapfs restore 2 /made /opt/tool >/dev/null; "+owners, "0:0", "1000:1000", "1000:1000")
	w.step("chown 7 /made")
	w.fails(3, "snapfs undo 2", "/made")
}

func subtleChangesAreSeen(w *world) {
	w.mountImage(dockertest.Busybox)
	w.step("echo one >/made; touch -r /etc/group /made")
	before := w.describe()
	w.step("echo two >/made; echo WELCOME >/etc/motd; touch -r /etc/group /made /etc/motd; " +
		"rm -r /opt/tool; mkdir -p /opt/tool/lib; echo b >/opt/tool/lib/b")
	changes := []string{"M\t/etc/motd", "M\t/made", "D\t/opt/tool/README", "D\t/opt/tool/lib/a"}
	w.prints("snapfs diff 1 2 --name-status", changes...)
	w.Snapfs("undo")
	w.equal("the state after an undo", w.describe(), before)

	// A new daemon finds them too, in a container that has stopped.
	id := w.containerID()
	w.Sh("docker exec " + id + " sh -c 'echo six >/made; touch -r /etc/group /made'; docker kill " + id)
	w.World = w.In(w.Root).With("SNAPFS_SANDBOX=p")
	w.prints("snapfs daemon stop >/dev/null; snapfs cat /made 2>&1", "six")
}

// The container that reads layers is made again if it is removed, and is not left behind.
func readerComesAndGoes(w *world) {
	w.mountImage(dockertest.Busybox)
	name := w.Sh("docker inspect -f '{{.Name}}' " + w.step("echo one >/etc/motd; hostname"))
	store := strings.Split(name, "-")[1]
	containers := fmt.Sprintf("docker ps -aq --filter name=snapfs-%s-", store)
	w.Sh(containers + "reader | xargs -r docker kill")
	w.step("chown dev /etc/motd")
	w.prints("snapfs diff 1 2 --name-status 2>&1", "M\t/etc/motd")
	w.World = w.In(w.Root)
	w.prints("snapfs rm --force -s p; " + containers + "; docker images --format '{{.Repository}}' | grep " + store + " || true")
}

// A reader would see other owners than this container does.
func ownNamespaceIsAskedOfTheEngine(w *world) {
	w.Sh("podman --url $DOCKER_HOST run -d --init --network none --userns keep-id:uid=1000,gid=1000 --user 0 --name kept $IMAGE sleep 3600")
	w.fails(0, "snapfs mount container:kept && snapfs run -s kept -- sh -c 'echo one >/etc/motd; rm -r /home/dev'", "user namespace of its own")
	w.prints("snapfs undo -s kept >/dev/null; docker exec kept stat -c %u /etc/motd /home/dev", "0", "1000")
}
