package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/run/hostrun"
	"github.com/snapfs-go/snapfs/internal/sys/apparmor"
	"github.com/snapfs-go/snapfs/internal/sys/fuseconn"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// fuse tries a mount near the store, where sandboxes are mounted, since a security
// module may allow some places and not others.
func (p Patient) fuse(context.Context) Finding {
	const otherwise = `use a strategy that needs no mount; "snapfs strategies" lists them`
	if err := fusefs.Available(); err != nil {
		return explained(Fail, err, otherwise)
	}
	if os.Getenv(wire.InsideRun) != "" {
		return fine("FUSE is there; no mount was tried, since the daemon makes those outside this run")
	}
	dir, err := trialDir(p.Store)
	if err != nil {
		return Finding{Level: Warn, Detail: "found no place to try a mount: " + phrase.Message(err), Fix: "choose a store that you can write to"}
	}
	defer func() { _ = os.Remove(dir) }()
	if err := fuseconn.Try(dir); err != nil {
		return explained(Fail, err, otherwise)
	}
	return fine("a trial mount in %s worked", phrase.Quote(filepath.Dir(dir)))
}

// trialDir makes a directory among the store's mounts, or as near above as it can.
func trialDir(store string) (string, error) {
	for parent := filepath.Join(store, "mnt"); ; parent = filepath.Dir(parent) {
		dir, err := os.MkdirTemp(parent, ".snapfs-doctor-")
		if !errors.Is(err, fs.ErrNotExist) || parent == "/" {
			return dir, err
		}
	}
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
		found.Detail = "namespaces are forbidden, so run cannot put a sandbox at its source's path"
		found.Fix = allowNamespaces() + "\nor " + found.Fix
	}
	if runtime.GOOS != "linux" {
		found.Fix = "use snapfs in a Linux virtual machine"
	}
	return found
}

// allowNamespaces returns a fix that outlasts a restart.
func allowNamespaces() string {
	for _, s := range []struct{ name, allows string }{
		{"kernel.unprivileged_userns_clone", "1"},
		{"user.max_user_namespaces", "15000"},
	} {
		if sysctl(s.name) == "0" {
			setting := s.name + "=" + s.allows
			return "sudo sysctl " + setting + " && echo " + setting + " | sudo tee -a /etc/sysctl.d/60-snapfs.conf"
		}
	}
	if self, err := os.Executable(); err == nil && sysctl("kernel.apparmor_restrict_unprivileged_userns") == "1" {
		return "give snapfs an AppArmor profile:\n" + apparmor.AllowNamespaces(filepath.Dir(self))
	}
	return "in a container, start it with --cap-add SYS_ADMIN --security-opt seccomp=unconfined"
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + strings.ReplaceAll(name, ".", "/")) // not every kernel has each
	return strings.TrimSpace(string(value))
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
