package container

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/docker/docker/api/types/registry"
)

// Endpoint is how an engine is reached.
type Endpoint struct {
	Host string `json:"host"`
	// Certs is a directory with ca.pem, cert.pem and key.pem, if TLS is used.
	Certs string `json:"certs,omitempty"`
}

// Local reports whether the engine may share this machine's files.
func (e Endpoint) Local() bool { return strings.HasPrefix(e.Host, "unix://") }

// Find chooses an engine as the docker and podman commands do, by a user's
// environment: DOCKER_HOST, Docker's current context, CONTAINER_HOST, and then
// the usual sockets, of which the system's lie below root. It dials nothing.
func Find(getenv func(string) string, root string) (Endpoint, error) {
	if host := getenv("DOCKER_HOST"); host != "" {
		found := Endpoint{Host: host}
		if getenv("DOCKER_TLS_VERIFY") != "" && !found.Local() {
			found.Certs = cmp.Or(getenv("DOCKER_CERT_PATH"), configDir(getenv))
		}
		return found, nil
	}
	config, err := readConfig(getenv)
	if err != nil {
		return Endpoint{}, err
	}
	if name := cmp.Or(getenv("DOCKER_CONTEXT"), config.CurrentContext); name != "" && name != "default" {
		return fromContext(configDir(getenv), name)
	}
	if host := getenv("CONTAINER_HOST"); host != "" {
		return Endpoint{Host: host}, nil
	}
	sockets := []string{filepath.Join(root, "var/run/docker.sock")}
	if dir := getenv("XDG_RUNTIME_DIR"); dir != "" {
		sockets = append(sockets, filepath.Join(dir, "docker.sock"), filepath.Join(dir, "podman/podman.sock"))
	}
	sockets = append(sockets, filepath.Join(root, "run/podman/podman.sock"))
	for _, path := range sockets {
		if info, err := os.Stat(path); err == nil && info.Mode()&fs.ModeSocket != 0 {
			return Endpoint{Host: "unix://" + path}, nil
		}
	}
	return Endpoint{}, fmt.Errorf("%w: there is no socket at %s\n%s", ErrUnreachable, strings.Join(sockets, " or "), startAnEngine)
}

// dockerConfig is the docker command's config.json.
type dockerConfig struct {
	CurrentContext string
	Auths          map[string]registry.AuthConfig
	CredsStore     string
	CredHelpers    map[string]string
}

func configDir(getenv func(string) string) string {
	return cmp.Or(getenv("DOCKER_CONFIG"), filepath.Join(cmp.Or(getenv("HOME"), "/"), ".docker"))
}

func readConfig(getenv func(string) string) (config dockerConfig, err error) {
	if err = readJSON(filepath.Join(configDir(getenv), "config.json"), &config); errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return config, err
}

func fromContext(dir, name string) (Endpoint, error) {
	id := fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	var meta struct {
		Endpoints struct{ Docker struct{ Host string } }
	}
	if err := readJSON(filepath.Join(dir, "contexts/meta", id, "meta.json"), &meta); err != nil {
		return Endpoint{}, fmt.Errorf("%w: Docker's context %q: %w\nChoose another with \"docker context use\", or set DOCKER_HOST", ErrUnreachable, name, err)
	}
	found := Endpoint{Host: meta.Endpoints.Docker.Host}
	if certs := filepath.Join(dir, "contexts/tls", id, "docker"); exists(certs) {
		found.Certs = certs
	}
	return found, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil || len(data) == 0 {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}
