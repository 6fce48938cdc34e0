package containers

import (
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestMain(m *testing.M) { clitest.Main(m) }

// hostVar takes the engine's address to the process that runs as an ordinary user.
const hostVar = "SNAPFS_TEST_ENGINE"

type cases map[string]func(*world)

// run runs the cases side by side on one engine.
func (all cases) run(t *testing.T, engine *dockertest.Engine) {
	t.Cleanup(engine.Stop)
	for name, test := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, engine, engine.Use(t).Host))
		})
	}
}

func TestDocker(t *testing.T) {
	engine := &dockertest.Engine{}
	t.Run("go", func(t *testing.T) { fromGo(newWorld(t, engine, engine.Use(t).Host)) })
	all := cases{
		"source bound":          sourceBoundIsRefused,
		"routing":               everyLevelOfRouting,
		"remount":               remountAndNetwork,
		"logins":                loginsAreTheCallers,
		"owners":                ownersAreListedAndUndone,
		"pull spares":           pullSparesContainers,
		"excluded":              copyKeepsExcluded,
		"spared":                ownContainerIsSpared,
		"unusable":              unusableContainers,
		"pruned":                imageIsPruned,
		"compose restart":       composeAfterARestart,
		"python":                fromPython,
		"devcontainer image":    devcontainerFromImage,
		"devcontainer built":    devcontainerFromDockerfileAndFeature,
		"devcontainer compose":  devcontainerFromCompose,
		"devcontainer failures": devcontainerFailures,
	}
	maps.Copy(all, coreCases)
	all.run(t, engine)
}

func TestPodman(t *testing.T) {
	t.Parallel()
	cases{"image": inAnImage, "named": inANamedContainer, "snapshots": snapshotsAreImages}.run(t, &dockertest.Engine{Podman: true})
}

func TestEngineDies(t *testing.T) {
	t.Parallel()
	cases{"mid-step": engineDiesMidStep}.run(t, &dockertest.Engine{})
}

// An ordinary user has a reader of layers and the copying workspace.
func TestOrdinaryUser(t *testing.T) {
	if os.Getenv(hostVar) == "" {
		engine := &dockertest.Engine{}
		t.Cleanup(engine.Stop)
		disktest.Must(t, os.Chown(engine.Use(t).Socket(), disktest.Nobody, -1))
		t.Setenv(hostVar, engine.Host)
	}
	clitest.AsUser(t, func(t *testing.T) { asOrdinaryUser(newWorld(t, nil, os.Getenv(hostVar))) })
}

// world is a user's machine with an engine. $IMAGE is the busybox image.
type world struct {
	*clitest.World
	t      *testing.T
	engine *dockertest.Engine
}

func newWorld(t *testing.T, engine *dockertest.Engine, host string) *world {
	testenv.Program(t, "docker", "docker.io")
	w := clitest.New(t).With("DOCKER_HOST="+host, "IMAGE="+dockertest.Busybox, "DESCRIBE="+dockertest.Describe)
	disktest.Write(t, w.Source, "a.txt=a\n", "sub/b.txt=b\n")
	// While this is fresh, the devcontainer program does not fetch it.
	w.Sh("dir=$TMPDIR/devcontainercli-$(id -un); mkdir $dir; echo {} >$dir/control-manifest.json")
	return &world{w, t, engine}
}

// mount makes a sandbox of the project at $M, where commands then start.
func (w *world) mount(flags ...string) {
	w.t.Helper()
	w.Snapfs(append([]string{"mount", w.Source, w.Mount}, flags...)...)
	w.World = w.In(w.Mount)
}

func (w *world) mountImage(image string) {
	w.t.Helper()
	w.mount("--in", "image:"+image, "--network", "none")
}

// start starts a container of the user's own, as $NAME.
func (w *world) start(flags string) string {
	w.t.Helper()
	name := "user" + strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, w.Root)
	w.World = w.With("NAME=" + name)
	w.Sh("docker run -d --init --network none --name $NAME " + flags + " $IMAGE sleep 3600")
	return name
}

// step runs a script with snapfs run.
func (w *world) step(script string) string {
	w.t.Helper()
	return w.Snapfs("run", "--", "sh", "-ec", script)
}

func (w *world) describe() string {
	w.t.Helper()
	return w.Snapfs("run", "--no-step", "--", "sh", "-ec", dockertest.Describe+"; find . -type f | sort | xargs md5sum")
}

// prints checks the output of a script on the host.
func (w *world) prints(script string, lines ...string) {
	w.t.Helper()
	w.equal(script, w.Sh(script), strings.Join(lines, "\n"))
}

func (w *world) equal(what, got, want string) {
	w.t.Helper()
	if got != want {
		w.t.Fatalf("%s gave\n%s\nwant\n%s", what, got, want)
	}
}

// fails checks the status of a script on the host, and words in its error.
func (w *world) fails(status int, script string, words ...string) {
	w.t.Helper()
	r := w.Try("bash", "-c", script)
	if r.Code != status {
		w.t.Fatalf("%s: status %d, want %d\n%s%s", script, r.Code, status, r.Stdout, r.Stderr)
	}
	w.contains(script, r.Stderr, words...)
}

func (w *world) contains(what, text string, words ...string) {
	w.t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			w.t.Fatalf("%s: no %q in\n%s", what, word, text)
		}
	}
}

// containerID is that of the container in which commands run.
func (w *world) containerID() string {
	w.t.Helper()
	return w.Snapfs("run", "--no-step", "--", "hostname")
}

func (w *world) gone(kind, name string) {
	w.t.Helper()
	w.In(w.Root).Sh("! docker " + kind + " inspect " + name)
}
