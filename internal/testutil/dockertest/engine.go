// Package dockertest starts private container engines for tests. They need no
// network and no registry, and share nothing with the machine's own engine.
package dockertest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/client"

	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// CurrentVar names the directory into which scripts/engines.sh has unpacked engines.
const CurrentVar = "SNAPFS_TEST_ENGINES"

// Engine is a private Docker daemon or Podman service. The zero value is a
// Docker daemon that has not been started. The tests of a package share one,
// and TestMain stops it.
type Engine struct {
	Podman bool
	// Networks gives Docker's containers networks and published ports. The daemon
	// then has a network namespace of its own, which reaches nothing else.
	Networks bool
	// Rootless runs it as the user [disktest.Nobody].
	Rootless bool
	// Current takes the release that scripts/engines.sh has unpacked, in place of
	// the system's. Docker then keeps its images in containerd's store.
	Current bool

	// Host is the value for DOCKER_HOST, and API a client of it.
	Host string
	API  *client.Client

	once    sync.Once
	failure error
	dir     string
	process *exec.Cmd
	exited  chan struct{}
}

// Use starts the engine, with its images, unless that has been done.
func (e *Engine) Use(tb testing.TB) *Engine {
	tb.Helper()
	testenv.Root(tb)
	busybox := testenv.Program(tb, "busybox", "busybox-static")
	if e.Podman {
		testenv.Program(tb, "podman", "podman")
	} else {
		testenv.Program(tb, "dockerd", "docker.io")
	}
	if e.Rootless {
		testenv.Program(tb, "newuidmap", "uidmap")
		testenv.Program(tb, "rootlesskit", "rootlesskit")
	}
	if e.Current && os.Getenv(CurrentVar) == "" {
		tb.Skip(`"make engines" runs this, on engines that it fetches`)
	}
	e.once.Do(func() {
		if e.failure = e.prepare(); e.failure == nil {
			e.failure = e.Revive()
		}
		if e.failure == nil {
			e.failure = e.importImages(busybox)
		}
	})
	if e.failure != nil {
		tb.Fatalf("start a container engine: %v", e.failure)
	}
	return e
}

// Socket is the path of the engine's socket, which only the engine's user may use.
func (e *Engine) Socket() string { return filepath.Join(e.dir, "sock") }

// Revive starts the engine again after [Engine.Kill], and waits until it answers.
func (e *Engine) Revive() error {
	log, err := os.Create(e.dir + "/log")
	if err != nil {
		return err
	}
	defer log.Close()
	// A kill leaves these. Docker would take its containerd, which died with it but
	// may not have been reaped, for one that still runs.
	_ = os.Remove(e.dir + "/pid")
	_ = os.Remove(e.dir + "/run/containerd/containerd.pid")
	cmd, exited := e.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	e.process, e.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // its log says more than its status
		close(exited)
	}()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	for {
		if _, err = e.API.Ping(ctx); err == nil {
			return nil
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-exited:
		case <-ctx.Done():
		}
		text, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%w\n%s", err, text)
	}
}

// Kill ends the engine as a crash would.
func (e *Engine) Kill() {
	_ = e.process.Process.Kill() // fails only if it has gone
	<-e.exited
}

// Stop ends the engine, if it was started, and removes all that it held.
func (e *Engine) Stop() {
	if e.process != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		// Podman's containers outlive its service.
		all, _ := e.API.ContainerList(ctx, container.ListOptions{All: true})
		for _, c := range all {
			_ = e.API.ContainerKill(ctx, c.ID, "KILL")
			_ = e.API.ContainerRemove(ctx, c.ID, container.RemoveOptions{Force: true})
		}
		_ = e.process.Process.Signal(syscall.SIGTERM)
		select {
		case <-e.exited:
		case <-ctx.Done():
			e.Kill()
		}
	}
	if e.dir == "" {
		return
	}
	e.endLeftovers()
	mounts, _ := mounttab.Own()
	for _, point := range mounttab.Below(mounts, e.dir) {
		_ = exec.Command("umount", "--lazy", point).Run()
	}
	if err := os.RemoveAll(e.dir); err != nil {
		fmt.Fprintln(os.Stderr, "remove the container engine's files:", err)
	}
}
