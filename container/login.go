package container

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/registry"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Docker's own registry has one name in references, and another in saved logins.
const (
	hubName = "docker.io"
	hubKey  = "https://index." + hubName + "/v1/"
)

// logins finds what "docker login" and "podman login" have saved for one user.
type logins struct {
	getenv func(string) string
	// environ is what a credential helper runs with.
	environ environ.List
	podman  bool
}

// find returns the login for an image's registry, which is empty if there is none.
func (l logins) find(ctx context.Context, image reference.Named) (registry.AuthConfig, error) {
	if l.podman {
		if login, err := l.fromPodman(ctx, image); err != nil || login != (registry.AuthConfig{}) {
			return login, err
		}
	}
	return l.fromDocker(ctx, reference.Domain(image))
}

func (l logins) fromDocker(ctx context.Context, server string) (none registry.AuthConfig, err error) {
	if server == hubName {
		server = hubKey
	}
	if text := l.getenv("DOCKER_AUTH_CONFIG"); text != "" {
		var given dockerConfig
		if err := json.Unmarshal([]byte(text), &given); err != nil {
			notify.Notef(ctx, "warning: DOCKER_AUTH_CONFIG is passed over, since it is malformed")
		} else if saved, ok := given.Auths[server]; ok {
			return decodeLogin(saved, server)
		}
	}
	config, err := readConfig(l.getenv)
	if err != nil {
		return none, err
	}
	helper, named := config.CredHelpers[server]
	if !named {
		helper = config.CredsStore
	}
	if helper != "" {
		return l.fromHelper(ctx, helper, server), nil
	}
	return savedLogin(config, server)
}

// fromPodman takes the first file that has a login for the image, for a namespace above it, or for its registry.
func (l logins) fromPodman(ctx context.Context, image reference.Named) (login registry.AuthConfig, err error) {
	server := reference.Domain(image)
	for _, file := range l.podmanFiles() {
		var config dockerConfig
		if err := readJSON(file, &config); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return login, err
		}
		for name := image.Name(); name != server; name = path.Dir(name) {
			if saved, ok := config.Auths[name]; ok && config.CredHelpers[server] == "" {
				return decodeLogin(saved, server)
			}
		}
		if helper := config.CredHelpers[server]; helper != "" {
			login = l.fromHelper(ctx, helper, server)
		} else {
			login, err = savedLogin(config, server)
		}
		if err != nil || login != (registry.AuthConfig{}) {
			return login, err
		}
	}
	return login, nil
}

func (l logins) podmanFiles() []string {
	if file := l.getenv("REGISTRY_AUTH_FILE"); file != "" {
		return []string{file}
	}
	docker := filepath.Join(configDir(l.getenv), "config.json")
	if l.getenv("DOCKER_CONFIG") != "" {
		return []string{docker}
	}
	session := filepath.Join("/run/containers", strconv.Itoa(os.Getuid()), "auth.json")
	if dir := l.getenv("XDG_RUNTIME_DIR"); dir != "" {
		session = filepath.Join(dir, "containers/auth.json")
	}
	settings := cmp.Or(l.getenv("XDG_CONFIG_HOME"), filepath.Join(cmp.Or(l.getenv("HOME"), "/"), ".config"))
	files := []string{session, filepath.Join(settings, "containers/auth.json"), docker}
	// Podman also passes over what it may not read.
	return slices.DeleteFunc(files, func(file string) bool { return !exists(file) })
}

// savedLogin returns the entry for server, or else one whose key is an address of it.
func savedLogin(config dockerConfig, server string) (registry.AuthConfig, error) {
	if saved, ok := config.Auths[server]; ok {
		return decodeLogin(saved, server)
	}
	for _, key := range slices.Sorted(maps.Keys(config.Auths)) {
		if registryOf(key) == registryOf(server) {
			return decodeLogin(config.Auths[key], server)
		}
	}
	return registry.AuthConfig{}, nil
}

// registryOf returns the host of a key that is a URL. Another key with a path stands for a namespace, and is kept.
func registryOf(key string) string {
	for _, scheme := range []string{"https://", "http://"} {
		if rest, ok := strings.CutPrefix(key, scheme); ok {
			key, _, _ = strings.Cut(rest, "/")
		}
	}
	if key == "index."+hubName {
		return hubName
	}
	return key
}

// decodeLogin turns an entry of a file into what an engine takes. An entry without a secret gives nothing.
func decodeLogin(saved registry.AuthConfig, server string) (none registry.AuthConfig, err error) {
	if saved.Auth != "" {
		plain, err := base64.StdEncoding.DecodeString(saved.Auth)
		if err != nil {
			return none, fmt.Errorf("the saved login for %s is malformed, so log in again: %w", server, err)
		}
		saved.Username, saved.Password, _ = strings.Cut(string(plain), ":")
	}
	if saved.Password+saved.IdentityToken+saved.RegistryToken == "" {
		return none, nil
	}
	saved.Auth, saved.ServerAddress = "", server
	return saved, nil
}

// fromHelper asks a credential helper. One that fails costs a warning, since the image may be public.
func (l logins) fromHelper(ctx context.Context, helper, server string) (none registry.AuthConfig) {
	name := "docker-credential-" + helper
	out, err := l.runHelper(ctx, name, server)
	if bytes.Contains(out, []byte("credentials not found")) {
		return none
	}
	var saved struct{ Username, Secret string }
	if err == nil && json.Unmarshal(out, &saved) != nil {
		err = errors.New("its answer is malformed")
	}
	switch {
	case err != nil:
		notify.Notef(ctx, "warning: pulling without a login, since %s failed: %v", phrase.Quote(name), err)
		return none
	case saved.Username == "<token>":
		return registry.AuthConfig{ServerAddress: server, IdentityToken: saved.Secret}
	}
	return registry.AuthConfig{ServerAddress: server, Username: saved.Username, Password: saved.Secret}
}

func (l logins) runHelper(ctx context.Context, name, server string) ([]byte, error) {
	program := l.environ.LookPath(name)
	if program == "" {
		return nil, errors.New("it is not on PATH")
	}
	cmd := environ.Command(ctx, "", l.environ, program, "get")
	cmd.Stdin = strings.NewReader(server)
	// An agent that the helper has started may keep its output open.
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	if errors.Is(err, exec.ErrWaitDelay) {
		return out, nil
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		// An answer may hold the secret, even though the helper failed afterwards.
		complaint, _, _ := strings.Cut(string(out), "{")
		said, _, _ := strings.Cut(strings.TrimSpace(complaint+string(exit.Stderr)), "\n")
		err = fmt.Errorf("%w: %s", err, phrase.Quote(said))
	}
	return out, err
}
