package container

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

var docker, podman = &dockertest.Engine{}, &dockertest.Engine{Podman: true}

func TestMain(m *testing.M) {
	defer docker.Stop()
	defer podman.Stop()
	m.Run()
}

// world is one store on one engine.
type world struct {
	testing.TB
	*Engine
	server *dockertest.Engine
	trees  *snapshot.Store
	ctx    context.Context
	notes  []string
}

func newWorld(tb testing.TB, server *dockertest.Engine, apiOnly bool) *world {
	w := &world{TB: tb, server: server.Use(tb), trees: snapshot.NewStore(castest.Open(tb))}
	w.ctx = notify.To(tb.Context(), notify.Listener{Note: func(text string) { w.notes = append(w.notes, text) }})
	var err error
	w.Engine, err = Connect(w.ctx, Endpoint{Host: server.Host}, Options{Store: strings.ToLower(rand.Text()[:8]), APIOnly: apiOnly})
	w.must(err)
	tb.Cleanup(func() {
		w.must(w.Sweep(context.Background(), nil))
		w.Close()
	})
	return w
}

// eachEngine runs fn on Docker and on Podman.
func eachEngine(t *testing.T, fn func(*world)) {
	t.Parallel()
	for name, server := range map[string]*dockertest.Engine{"docker": docker, "podman": podman} {
		t.Run(name, func(t *testing.T) { t.Parallel(); fn(newWorld(t, server, false)) })
	}
}

// eachWay runs fn on Docker with both ways of finding changes.
func eachWay(t *testing.T, fn func(*world)) {
	t.Parallel()
	ways(t, "docker", docker, fn)
}

func ways(t *testing.T, name string, server *dockertest.Engine, fn func(*world)) {
	for way, apiOnly := range map[string]bool{" by directory": false, " by API": true} {
		t.Run(name+way, func(t *testing.T) { t.Parallel(); fn(newWorld(t, server, apiOnly)) })
	}
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) equal(what, got, want string) {
	w.Helper()
	if got != want {
		w.Errorf("%s:\n%s\nwant:\n%s", what, got, want)
	}
}

func noVariables(string) string { return "" }

func (w *world) start(ref string) *Container {
	w.Helper()
	img, err := w.Image(w.ctx, ref, noVariables)
	w.must(err)
	c, err := w.Create(w.ctx, w.trees, w.Idle(strings.ToLower(rand.Text()[:6]), img.ID, "none"))
	w.must(err)
	return c
}

func (w *world) run(c *Container, args ...string) string {
	w.Helper()
	var out bytes.Buffer
	result, err := c.Run(w.ctx, Command{Args: args, Stdout: &out, Stderr: &out})
	if err != nil || result.ExitCode != 0 {
		w.Fatalf("%q: %+v, %v\n%s", args, result, err, &out)
	}
	return out.String()
}

func (w *world) sh(c *Container, script string) string {
	w.Helper()
	return w.run(c, "sh", "-ec", script)
}

func (w *world) index(c *Container) snapshot.Layer {
	w.Helper()
	layer, err := c.Index(w.ctx)
	w.must(err)
	return layer
}

func (w *world) restore(c *Container, want snapshot.Layer) {
	w.Helper()
	w.index(c)
	w.must(c.Restore(w.ctx, want))
	w.equal("changes after a restore", w.diff(want, w.index(c)), "")
}

// diff lists changes a line each, with the old and the new content.
func (w *world) diff(from, to snapshot.Layer) string {
	w.Helper()
	layers, err := Align(w.trees, from, to)
	w.must(err)
	changes, err := changeset.Diff(w.ctx, w.trees, layers[0].Files, layers[1].Files, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	w.must(err)
	var out strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&out, "%s %s %q %q\n", c.Status, c.Path, w.content(c.Old), w.content(c.New))
	}
	return out.String()
}

func (w *world) content(e snapshot.Entry) string {
	if e.Type != snapshot.TypeFile {
		return e.Target
	}
	data, err := w.trees.ReadFile(e)
	w.must(err)
	return string(data)
}
