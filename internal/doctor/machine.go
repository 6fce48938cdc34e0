package doctor

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func fuse(context.Context) Finding {
	if err := fusefs.Available(); err != nil {
		return explained(Fail, err, `use a strategy that needs no mount; "snapfs strategies" lists them`)
	}
	return fine("sandboxes can be mounted")
}

func allowOther(context.Context) Finding {
	if os.Geteuid() == 0 || fuseconn.OthersAllowed() {
		return fine("other users and containers can be let into a mount")
	}
	return Finding{Level: Warn, Detail: "--allow-other is refused, so a container gets copies of the workspace, not the mount",
		Fix: "echo user_allow_other | sudo tee -a /etc/fuse.conf"}
}

// namespaces tries what run does, since many settings can forbid it.
func namespaces(ctx context.Context) Finding {
	_, err := hostrun.Run(ctx, hostrun.Spec{Command: []string{"true"}, Env: os.Environ(), Sandbox: "/usr", Source: "/etc"})
	if err == nil {
		return fine("run can put a sandbox at its source's path")
	}
	found := Finding{Level: Warn, Detail: err.Error(), Fix: `use "snapfs run --no-remap"`}
	if errors.Is(err, hostrun.ErrNoNamespaces) {
		found.Detail, found.Fix = "namespaces are forbidden, so run cannot put a sandbox at its source's path", allowNamespaces()+"; or "+found.Fix
	}
	if runtime.GOOS != "linux" {
		found.Fix = "use snapfs in a Linux virtual machine"
	}
	return found
}

func allowNamespaces() string {
	for _, s := range []struct{ name, forbids, allows string }{
		{"kernel.apparmor_restrict_unprivileged_userns", "1", "0"},
		{"kernel.unprivileged_userns_clone", "0", "1"},
		{"user.max_user_namespaces", "0", "15000"},
	} {
		value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(s.name, ".", "/")) // not every kernel has each
		if strings.TrimSpace(string(value)) == s.forbids {
			return "sudo sysctl " + s.name + "=" + s.allows
		}
	}
	return "in a container, start it with --cap-add SYS_ADMIN --security-opt seccomp=unconfined"
}

// program makes a check that a program is on PATH.
func program(name, use, fix string) func(context.Context) Finding {
	return func(context.Context) Finding {
		path, err := exec.LookPath(name)
		if err != nil {
			return Finding{Level: Warn, Detail: name + " is not on PATH; " + use, Fix: fix}
		}
		return fine("%s", phrase.Quote(path))
	}
}

func engine(ctx context.Context) Finding {
	at, err := container.Find(os.Getenv, "/")
	var e *container.Engine
	if err == nil {
		e, err = container.Connect(ctx, at, container.Options{APIOnly: true})
	}
	if err != nil {
		found := explained(Warn, err, "start Docker or Podman, or set DOCKER_HOST")
		found.Detail += "; only containers need it"
		return found
	}
	defer e.Close()
	return fine("answers at %s", phrase.Quote(at.Host))
}
