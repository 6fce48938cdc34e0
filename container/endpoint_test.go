package container

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestFindGoesFromTheMostExplicit(t *testing.T) {
	dir, err := os.MkdirTemp("", "find") // short enough for sockets
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	env := map[string]string{"HOME": dir, "XDG_RUNTIME_DIR": dir + "/user"}
	find := func() (Endpoint, error) { return Find(func(name string) string { return env[name] }, dir) }
	expect := func(want Endpoint) {
		t.Helper()
		if got, err := find(); got != want || err != nil {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
	if _, err := find(); !errors.Is(err, ErrUnreachable) {
		t.Errorf("with no engine: %v", err)
	}
	for _, socket := range []string{"run/podman/podman.sock", "user/podman/podman.sock", "user/docker.sock", "var/run/docker.sock"} {
		treetest.WriteDir(t, dir, treetest.Files{filepath.Dir(socket) + "/": ""})
		l, err := net.Listen("unix", dir+"/"+socket)
		if err != nil {
			t.Fatal(err)
		}
		defer l.Close()
		expect(Endpoint{Host: "unix://" + dir + "/" + socket})
	}
	env["CONTAINER_HOST"] = "unix:///podman"
	expect(Endpoint{Host: "unix:///podman"})

	id := fmt.Sprintf("%x", sha256.Sum256([]byte("work")))
	treetest.WriteDir(t, dir+"/.docker", treetest.Files{
		"config.json":                        `{"currentContext": "work"}`,
		"contexts/meta/" + id + "/meta.json": `{"Endpoints": {"docker": {"Host": "tcp://work.invalid:2376"}}}`,
		"contexts/tls/" + id + "/docker/":    "",
	})
	expect(Endpoint{"tcp://work.invalid:2376", dir + "/.docker/contexts/tls/" + id + "/docker"})
	env["DOCKER_CONTEXT"] = "nonesuch"
	if _, err := find(); !errors.Is(err, ErrUnreachable) {
		t.Errorf("with an unknown context: %v", err)
	}
	env["DOCKER_HOST"], env["DOCKER_TLS_VERIFY"] = "tcp://other.invalid:2376", "1"
	expect(Endpoint{"tcp://other.invalid:2376", dir + "/.docker"})
}

func TestConnectNamesWhatIsWrong(t *testing.T) {
	for _, host := range []string{"unix://" + t.TempDir() + "/none", "carrier-pigeon"} {
		if _, err := Connect(t.Context(), Endpoint{Host: host}, Options{}); !errors.Is(err, ErrUnreachable) {
			t.Errorf("%s: %v", host, err)
		}
	}
}
