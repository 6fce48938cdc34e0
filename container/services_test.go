package container

import (
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
)

func TestStartServicesStartsAllButTheMainOne(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	p := Project{Name: ProjectPrefix + w.store}
	member := func(network string) string {
		name := docker.Run(t, container.Config{Labels: map[string]string{LabelProject: p.Name}},
			container.HostConfig{NetworkMode: container.NetworkMode(network)})
		info, err := w.api.ContainerInspect(w.ctx, name)
		w.must(err)
		return info.ID
	}
	main, db := member("none"), member("none")
	// These can start only after the one whose network they share.
	beside, stuck := member("container:"+db), member("container:"+main)
	for _, id := range []string{stuck, beside, db, main} {
		w.must(w.api.ContainerStop(w.ctx, id, container.StopOptions{Timeout: new(0)}))
	}
	w.must(w.StartServices(w.ctx, p, main))
	for id, want := range map[string]bool{main: false, db: true, beside: true, stuck: false} {
		if info, err := w.api.ContainerInspect(w.ctx, id); err != nil || info.State.Running != want {
			t.Errorf("%s: want running %v, got %+v, %v", id, want, info.State, err)
		}
	}
	if len(w.notes) != 1 || !strings.Contains(w.notes[0], "did not start") {
		t.Errorf("the notes: %q", w.notes)
	}
}

func TestRebindMovesOnlyWhatLiesInTheDirectory(t *testing.T) {
	var s Settings
	binds := []string{"/old:/src", "/old/sub:/sub:ro", "/older:/other", "volume:/old"}
	s.Host.Binds, s.Host.Mounts = binds, []mount.Mount{{Source: "/old", Target: "/old"}}
	s.Rebind("/old", "/new")
	if got := strings.Join(s.Host.Binds, " "); got != "/new:/src /new/sub:/sub:ro /older:/other volume:/old" {
		t.Errorf("the binds are %s", got)
	}
	if m := s.Host.Mounts[0]; m.Source != "/new" || m.Target != "/old" || binds[0] != "/old:/src" {
		t.Errorf("the mount is %+v, and the earlier settings have %q", m, binds)
	}
}
