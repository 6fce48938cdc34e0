package dockertest

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/docker/docker/client"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// becomeUser runs in a mount namespace of its own. There it gives the user a range
// of ids, a way to the unpacked engines, and the device for their network, as a desktop
// system would. The machine's own files stay as they are.
const becomeUser = `user=$1 engines=$2; shift 2
mount --bind "$HOME/ids" /etc/subuid
mount --bind "$HOME/ids" /etc/subgid
if [ -n "$engines" ]; then
	mount --bind "$engines" "$HOME/engines"
	mount -t tmpfs tmpfs /dev/net
	mknod -m 666 /dev/net/tun c 10 200
fi
exec setpriv --reuid "$user" --regid "$user" --clear-groups "$@"`

const podmanSettings = `[containers]
default_ulimits = []
netns = "none"
[network]
network_config_dir = "DIR/net"
[engine]
cgroup_manager = "cgroupfs"
events_logger = "none"
runtime = "runc"
lock_type = "file"
`

// prepare makes the engine's directory, with its settings.
func (e *Engine) prepare() (err error) {
	// Not in a test's directory: the paths of sockets must be short.
	if e.dir, err = os.MkdirTemp("", "engine"); err != nil {
		return err
	}
	e.Host = "unix://" + e.Socket()
	e.API, err = client.NewClientWithOpts(client.WithHost(e.Host), client.WithAPIVersionNegotiation())
	files := map[string]string{
		"daemon.json":     "{}",
		"containers.conf": strings.ReplaceAll(podmanSettings, "DIR", e.dir),
		"ids":             "nobody:200000:65536\n",
		// Podman, unlike Docker, wants TLS of a registry on loopback too.
		"registries.conf": "[[registry]]\nlocation = \"127.0.0.1\"\ninsecure = true\n",
	}
	if e.Current {
		files["daemon.json"] = `{"features": {"containerd-snapshotter": true}}`
		files["containers.conf"] += fmt.Sprintf("conmon_path = [%q]\nhelper_binaries_dir = [%q, \"/usr/libexec/podman\", \"/usr/bin\"]\n",
			e.engines()+"/podman/bin/conmon", e.engines()+"/podman/lib/podman")
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(e.dir, name), []byte(content), 0o644))
	}
	if e.Rootless {
		err = errors.Join(err, os.Mkdir(e.dir+"/engines", 0o755), os.Chown(e.dir, disktest.Nobody, disktest.Nobody))
	}
	return errors.Join(err, os.Chmod(e.dir, 0o711))
}

// engines is where the engine's own user finds the unpacked engines.
func (e *Engine) engines() string {
	if e.Rootless {
		return e.dir + "/engines"
	}
	return os.Getenv(CurrentVar)
}

func (e *Engine) command() *exec.Cmd {
	d, path := e.dir, os.Getenv("PATH")
	if e.Rootless {
		// The user may be unable to enter the directories of root's PATH.
		path = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
	}
	if e.Current && e.Podman {
		path = e.engines() + "/podman/bin:" + path
	} else if e.Current {
		path = e.engines() + "/docker/bin:" + path
	}
	args := append([]string{"env", "PATH=" + path, "TMPDIR=" + d,
		"CONTAINERS_CONF=" + d + "/containers.conf", "CONTAINERS_REGISTRIES_CONF=" + d + "/registries.conf"}, e.arguments()...)
	if e.Rootless {
		args = append([]string{"env", "-i", "PATH=" + path, "HOME=" + d, "XDG_RUNTIME_DIR=" + d,
			"unshare", "--mount", "sh", "-ec", becomeUser, "sh", strconv.Itoa(disktest.Nobody), os.Getenv(CurrentVar)}, args...)
	}
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = d
	return cmd
}

func (e *Engine) arguments() []string {
	d := e.dir
	if e.Podman {
		return []string{"podman", "--root", d + "/data", "--runroot", d + "/run", "--tmpdir", d + "/tmp", "--storage-driver", "overlay",
			"system", "service", "--time", "0", e.Host}
	}
	args := []string{"dockerd", "--config-file", d + "/daemon.json", "--data-root", d + "/data", "--exec-root", d + "/run",
		"--pidfile", d + "/pid", "-H", e.Host, "-G", "0", "--shutdown-timeout", "1",
		"--iptables=false", "--ip6tables=false", "--ip-forward=false", "--ip-masq=false"}
	if e.Networks {
		return append([]string{"unshare", "--net", "sh", "-ec", `busybox ip link set lo up; exec "$@"`, "sh"}, args...)
	}
	args = append(args, "--bridge=none")
	if !e.Rootless {
		return args
	}
	kit := []string{"rootlesskit", "--state-dir", d + "/kit"}
	if e.Current {
		// Docker 28 cannot tell its version if rootlesskit has no network driver.
		kit = append(kit, "--net", "slirp4netns", "--disable-host-loopback", "--port-driver", "builtin")
	}
	// The engine gets an empty /run, which also hides the machine's own engine from it.
	return slices.Concat(kit, []string{"sh", "-ec", `mount -t tmpfs tmpfs /run; exec "$@"`, "sh"}, args)
}

// endLeftovers ends what a rootless Podman leaves running, such as the process that keeps
// its namespaces. They are known by their variables, which name this engine's own directory.
func (e *Engine) endLeftovers() {
	if !e.Rootless || !e.Podman {
		return
	}
	files, _ := filepath.Glob("/proc/[0-9]*/environ") // The pattern is well formed.
	for _, file := range files {
		variables, _ := os.ReadFile(file) // The process may have ended.
		pid, err := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		if err == nil && bytes.Contains(variables, []byte("XDG_RUNTIME_DIR="+e.dir+"\x00")) {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It fails only if the process has gone.
		}
	}
	// A pause process that has become catatonit has no variables.
	for _, file := range []string{"/tmp/pause.pid", "/libpod/tmp/pause.pid"} {
		text, _ := os.ReadFile(e.dir + file) // Each release writes one of them.
		if pid, err := strconv.Atoi(string(bytes.TrimSpace(text))); err == nil && pid > 1 {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	}
}
