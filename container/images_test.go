package container

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

func TestSnapshotHasTheFilesAndNoSecret(t *testing.T) {
	eachEngine(t, func(w *world) {
		const secret = "hunter2-token"
		name := w.server.Run(w.TB, container.Config{Env: []string{"TOKEN=" + secret}, Labels: map[string]string{"a": secret}}, container.HostConfig{})
		c, err := w.Open(w.ctx, w.trees, name)
		w.must(err)
		w.sh(c, "echo new >/etc/motd; rm -r /opt/tool")
		ref, err := w.Snapshot(w.ctx, w.trees, c.Settings.Image, w.index(c))
		w.must(err)
		stream, err := w.api.ImageSave(w.ctx, []string{ref})
		w.must(err)
		defer stream.Close()
		saved, err := io.ReadAll(stream)
		if w.must(err); bytes.Contains(saved, []byte(secret)) {
			w.Error("the image holds the token")
		}
		img, err := w.api.ImageInspect(w.ctx, ref)
		w.must(err)
		w.equal("entrypoint and command", fmt.Sprint(img.Config.Entrypoint, img.Config.Cmd), "[] [/bin/sh]")
		theirs := w.server.Run(w.TB, container.Config{Image: ref}, container.HostConfig{})
		// It has the store's label from its image, and is the user's all the same.
		w.must(w.Sweep(w.ctx, nil))
		w.equal("the image", w.server.Sh(w.TB, theirs, "cat /etc/motd; ls /opt; ls -a / | grep snapfs || true"), "new\n")
	})
}

func TestSweepRemovesOnlyWhatThisStoreNoLongerNeeds(t *testing.T) {
	eachEngine(t, func(w *world) {
		other := newWorld(w.TB, w.server, false)
		kept, unused, foreign := w.start(dockertest.Busybox), w.start(dockertest.Busybox), other.start(dockertest.Busybox)
		snap := func(w *world, c *Container) string {
			ref, err := w.Snapshot(w.ctx, w.trees, c.Settings.Image, w.index(c))
			w.must(err)
			return ref
		}
		images := []string{snap(w, kept), snap(w, unused), snap(other, foreign), dockertest.Busybox}
		w.must(w.Sweep(w.ctx, map[string]bool{kept.Settings.Name: true, images[0]: true}))
		var left []bool
		for _, c := range []*Container{kept, unused, foreign} {
			left = append(left, c.Refresh(w.ctx) == nil)
		}
		for _, ref := range images {
			_, err := w.api.ImageInspect(w.ctx, ref)
			left = append(left, err == nil)
		}
		w.equal("what is left", fmt.Sprint(left), "[true false true true false true true]")
	})
}

func TestPull(t *testing.T) {
	t.Parallel()
	w, registry := newWorld(t, docker, false), dockertest.Registry(t)
	dir := treetest.WriteDir(t, t.TempDir(), treetest.Files{"config.json": `{"auths":{"` + registry + `":{"auth":"bWU6cHc="}}}`})
	getenv := func(name string) string { return map[string]string{"DOCKER_CONFIG": dir}[name] }
	if _, err := w.Image(w.ctx, registry+"/missing", getenv); !errors.Is(err, ErrNoImage) {
		t.Errorf("a missing image: %v", err)
	}
	var told atomic.Bool
	img, err := w.Image(notify.To(w.ctx, notify.Listener{Progress: func(notify.Progress) { told.Store(true) }}), registry+"/app", getenv)
	if err != nil || !told.Load() || !strings.HasPrefix(img.Name, registry+"/app@sha256:") {
		t.Errorf("got %+v, %v; progress: %v", img, err, told.Load())
	}
}

func TestImageIsNamedInTheRepositoryThatWasAskedFor(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("0", 64)
	digests := []string{"a.test/app" + digest, "b.test/app" + digest}
	for ref, want := range map[string]string{"b.test/app:1": digests[1], "local": digests[0]} {
		if got := pinned(ref, digests); got != want {
			t.Errorf("%s is named %s", ref, got)
		}
	}
}
