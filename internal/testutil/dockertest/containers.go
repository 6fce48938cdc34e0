package dockertest

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// Run starts a container as a user would, and returns its name. By default it
// sleeps in the image Busybox, without a network.
func (e *Engine) Run(tb testing.TB, config container.Config, host container.HostConfig) string {
	tb.Helper()
	config.Image = cmp.Or(config.Image, Busybox)
	if config.Cmd == nil {
		config.Cmd = []string{"sleep", "3600"}
	}
	host.NetworkMode = cmp.Or(host.NetworkMode, "none")
	name := "user-" + strings.ToLower(rand.Text()[:8])
	_, err := e.API.ContainerCreate(tb.Context(), &config, &host, nil, nil, name)
	disktest.Must(tb, err)
	tb.Cleanup(func() { e.Remove(name) })
	disktest.Must(tb, e.API.ContainerStart(tb.Context(), name, container.StartOptions{}))
	return name
}

// Remove removes a container if it exists, and keeps its volumes.
func (e *Engine) Remove(name string) {
	_ = e.API.ContainerKill(context.Background(), name, "KILL")
	_ = e.API.ContainerRemove(context.Background(), name, container.RemoveOptions{Force: true})
}

// Sh runs a script in a container, as root, and returns its output. The test
// fails if the script does.
func (e *Engine) Sh(tb testing.TB, name, script string) string {
	tb.Helper()
	ctx := tb.Context()
	made, err := e.API.ContainerExecCreate(ctx, name, container.ExecOptions{
		Cmd: []string{"sh", "-ec", script}, User: "0", AttachStdout: true, AttachStderr: true,
	})
	disktest.Must(tb, err)
	stream, err := e.API.ContainerExecAttach(ctx, made.ID, container.ExecAttachOptions{})
	disktest.Must(tb, err)
	defer stream.Close()
	var out bytes.Buffer
	_, err = stdcopy.StdCopy(&out, &out, stream.Reader)
	disktest.Must(tb, err)
	if state, err := e.API.ContainerExecInspect(ctx, made.ID); err != nil || state.ExitCode != 0 {
		tb.Fatalf("%s: status %d, %v\n%s", script, state.ExitCode, err, &out)
	}
	return out.String()
}

// Describe is a script that prints all that a restore must bring back in the
// directories that tests change, using nothing of the product.
const Describe = `for p in $(find /etc /opt /home /root /usr /var /bin/ls | grep -Ev '^/etc/(host|resolv|mtab)|docker-init' | sort); do
	if [ -L $p ]; then echo $p $(readlink $p)
	elif [ -f $p ]; then echo $(stat -c '%n %a %u:%g %Y' $p) $(md5sum <$p)
	else stat -c '%n %F %a %u:%g' $p; fi
done`
