package container

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/docker/docker/api/types/image"
	"github.com/docker/docker/api/types/registry"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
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

// Image is [Engine.ImageAs] for a user whose variables getenv tells. A credential
// helper gets this process's own.
func (e *Engine) Image(ctx context.Context, ref string, getenv func(string) string) (Image, error) {
	return e.image(ctx, ref, logins{getenv: getenv, environ: os.Environ(), podman: e.podman})
}

// ImageAs looks an image up, and pulls it if need be, with the login that the
// engine's own client would send for a user with these variables, each NAME=VALUE.
func (e *Engine) ImageAs(ctx context.Context, ref string, variables []string) (Image, error) {
	return e.image(ctx, ref, logins{getenv: environ.List(variables).Get, environ: variables, podman: e.podman})
}

func (e *Engine) image(ctx context.Context, ref string, saved logins) (Image, error) {
	found, err := e.api.ImageInspect(ctx, ref)
	if cerrdefs.IsNotFound(err) && !strings.HasPrefix(ref, "sha256:") {
		if err = e.pull(ctx, ref, saved); err == nil {
			found, err = e.api.ImageInspect(ctx, ref)
		}
	}
	if err != nil {
		if err = e.explain(ctx, ref, err); !errors.Is(err, ErrUnreachable) {
			err = fmt.Errorf("%w %w\nCheck the name, or get it with \"docker pull\" or \"docker load\"", ErrNoImage, err)
		}
		return Image{}, err
	}
	img := Image{ID: found.ID, Name: pinned(ref, found.RepoDigests)}
	if found.Config != nil {
		img.User = found.Config.User
	}
	return img, nil
}

// pinned returns ref as one of an image's digests, if it has any. One image may have
// come from several repositories, and the one that ref names is preferred.
func pinned(ref string, digests []string) string {
	if len(digests) == 0 {
		return ref
	}
	if asked, err := reference.ParseNormalizedNamed(ref); err == nil {
		for _, digest := range digests {
			if named, err := reference.ParseNormalizedNamed(digest); err == nil && named.Name() == asked.Name() {
				return digest
			}
		}
	}
	return digests[0]
}

func (e *Engine) pull(ctx context.Context, ref string, saved logins) error {
	named, err := reference.ParseNormalizedNamed(ref)
	if err != nil {
		return err
	}
	login, err := saved.find(ctx, named)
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
