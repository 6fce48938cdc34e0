package container

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// Image is an image that the engine has.
type Image struct {
	ID string
	// Name is what to pull to get the same image elsewhere.
	Name string
	// User is who runs commands in it by default.
	User string
}

// Image looks an image up, and pulls it if need be, with the credentials that
// the docker command would use in the given environment.
func (e *Engine) Image(ctx context.Context, ref string, getenv func(string) string) (Image, error) {
	found, err := e.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) && !strings.HasPrefix(ref, "sha256:") {
		if err = e.pull(ctx, ref, getenv); err == nil {
			found, err = e.api.ImageInspect(ctx, ref)
		}
	}
	if err != nil {
		if err = e.explain(ctx, ref, err); !errors.Is(err, ErrUnreachable) {
			err = fmt.Errorf("%w %w\nCheck the name, or get it with \"docker pull\" or \"docker load\"", ErrNoImage, err)
		}
		return Image{}, err
	}
	img := Image{ID: found.ID, Name: ref}
	if len(found.RepoDigests) > 0 {
		img.Name = found.RepoDigests[0]
	}
	if found.Config != nil {
		img.User = found.Config.User
	}
	return img, nil
}

func (e *Engine) pull(ctx context.Context, ref string, getenv func(string) string) error {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return err
	}
	login, err := credentials(ctx, reference.Domain(named), getenv)
	if err != nil {
		return err
	}
	auth, err := registry.EncodeAuthConfig(login)
	if err != nil {
		return err
	}
	notify.Notef(ctx, "pulling %s", ref)
	stream, err := e.api.ImagePull(ctx, ref, image.PullOptions{RegistryAuth: auth})
	if err != nil {
		return err
	}
	defer stream.Close()
	type amount struct{ Current, Total int64 }
	layers := map[string]amount{}
	for messages := json.NewDecoder(stream); ; {
		var m struct {
			ID, Status, Error string
			ProgressDetail    amount
		}
		if err := messages.Decode(&m); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if m.Error != "" {
			return errors.New(m.Error)
		}
		if m.Status == "Downloading" {
			layers[m.ID] = m.ProgressDetail
		}
		progress := notify.Progress{Action: "pulling"}
		for _, layer := range layers {
			progress.Bytes += layer.Current
			progress.TotalBytes += layer.Total
		}
		notify.Advance(ctx, progress)
	}
}

// credentials returns what "docker login" saved for a registry, if anything.
func credentials(ctx context.Context, server string, getenv func(string) string) (login registry.AuthConfig, err error) {
	config, err := readConfig(getenv)
	if err != nil {
		return login, err
	}
	if server == "docker.io" {
		server = "https://index.docker.io/v1/"
	}
	if helper := cmp.Or(config.CredHelpers[server], config.CredsStore); helper != "" {
		cmd := exec.CommandContext(ctx, "docker-credential-"+helper, "get")
		cmd.Stdin = strings.NewReader(server)
		// A helper fails when it has nothing for the server, as for a public image.
		var saved struct{ Username, Secret string }
		if out, err := cmd.Output(); err == nil && json.Unmarshal(out, &saved) == nil {
			if saved.Username == "<token>" {
				return registry.AuthConfig{ServerAddress: server, IdentityToken: saved.Secret}, nil
			}
			return registry.AuthConfig{ServerAddress: server, Username: saved.Username, Password: saved.Secret}, nil
		}
	}
	saved, ok := config.Auths[server]
	if !ok {
		return login, nil
	}
	plain, err := base64.StdEncoding.DecodeString(saved.Auth)
	if err != nil {
		return login, fmt.Errorf("the saved login for %s: %w", server, err)
	}
	user, password, _ := strings.Cut(string(plain), ":")
	return registry.AuthConfig{ServerAddress: server, Username: user, Password: password, IdentityToken: saved.IdentityToken}, nil
}
