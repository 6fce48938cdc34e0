package gate

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	cerrdefs "github.com/containerd/errdefs"
	docker "github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/snapfs-go/snapfs/container"
)

// request is what the gate reads of a request to make a container.
type request struct {
	Labels     map[string]string
	HostConfig docker.HostConfig

	// name is the container's, and service what the user calls it.
	name, service string
}

// correct changes a request to make a container, and returns its purpose. That is ""
// for a container which is not the project's, such as one that initializeCommand runs.
func (g *Gate) correct(r *http.Request) (purpose string, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return "", err
	}
	body = []byte(g.Unveil(string(body)))
	setBody(r, body)
	ctx, query := r.Context(), r.URL.Query()
	req := request{name: query.Get("name")}
	if err := json.Unmarshal(body, &req); err != nil || container.ProjectOf(req.Labels) != g.rules.Project {
		return "", err
	}
	req.service = container.ServiceOf(req.Labels)
	for _, correction := range []func(context.Context, *request) error{g.correctMounts, g.checkInherited, g.freeName, g.freePorts} {
		if err := correction(ctx, &req); err != nil {
			return "", err
		}
	}
	if body, err = withHostConfig(body, req.HostConfig); err != nil {
		return "", err
	}
	setBody(r, body)
	query.Set("name", req.name)
	r.URL.RawQuery = query.Encode()
	return "make " + req.service, nil
}

// withHostConfig puts the fields that the gate corrects into a body. The others
// stay as they are, since a newer client may send some that are unknown here.
func withHostConfig(body []byte, host docker.HostConfig) ([]byte, error) {
	var all map[string]any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&all); err != nil {
		return nil, err
	}
	fields, ok := all["HostConfig"].(map[string]any)
	if !ok {
		return nil, errors.New("the request for a container has no HostConfig")
	}
	fields["Binds"], fields["Mounts"] = host.Binds, host.Mounts
	fields["PortBindings"], fields["NetworkMode"] = host.PortBindings, host.NetworkMode
	// The container must outlive a stop. It is removed with its sandbox.
	fields["AutoRemove"] = false
	return json.Marshal(all)
}

// correctMounts corrects both forms of a mount: SOURCE:TARGET:OPTIONS, and the structured one.
func (g *Gate) correctMounts(ctx context.Context, req *request) error {
	host := &req.HostConfig
	targets := map[string]bool{}
	for _, text := range host.Binds {
		if parts := strings.Split(text, ":"); len(parts) > 1 {
			targets[path.Clean(parts[1])] = true
		}
	}
	for _, m := range host.Mounts {
		targets[path.Clean(m.Target)] = true
	}
	// A bind that is redirected to the target of another one gives way to it.
	givesWay := func(from, to string) bool { return from != to && targets[to] }

	var binds []string
	for _, text := range host.Binds {
		parts := strings.SplitN(text, ":", 3)
		if len(parts) == 1 {
			binds = append(binds, text)
			continue
		}
		wanted := mount.Mount{Type: mount.TypeVolume, Source: parts[0], Target: parts[1]}
		if path.IsAbs(wanted.Source) {
			wanted.Type = mount.TypeBind
		}
		m, err := g.correctMount(ctx, req.service, wanted)
		if err != nil {
			return err
		}
		if !givesWay(wanted.Target, m.Target) {
			parts[0], parts[1] = m.Source, m.Target
			binds = append(binds, strings.Join(parts, ":"))
		}
	}
	var mounts []mount.Mount
	for _, wanted := range host.Mounts {
		m, err := g.correctMount(ctx, req.service, wanted)
		if err != nil {
			return err
		}
		if !givesWay(wanted.Target, m.Target) {
			mounts = append(mounts, m)
		}
	}
	host.Binds, host.Mounts = binds, mounts
	return nil
}

func (g *Gate) correctMount(ctx context.Context, service string, m mount.Mount) (mount.Mount, error) {
	if m.Type == mount.TypeBind {
		bind, err := g.rules.Redirect(service, Bind{m.Source, m.Target})
		m.Source, m.Target = bind.Source, bind.Target
		return m, err
	}
	if m.Type != mount.TypeVolume {
		return m, nil
	}
	if g.ownsVolume(m.Source) {
		m.Source = g.rules.Project + "_" + m.Source
	}
	dir, err := g.boundBy(ctx, m)
	if err != nil || dir == "" {
		return m, err
	}
	bind, err := g.rules.Redirect(service, Bind{dir, m.Target})
	return mount.Mount{Type: mount.TypeBind, Source: bind.Source, Target: bind.Target, ReadOnly: m.ReadOnly}, err
}

// devcontainerID matches what the program puts for ${devcontainerId}, which differs for each project.
var devcontainerID = regexp.MustCompile(`\b[0-9a-v]{52}\b`)

// ownsVolume reports whether a volume's name must get the project's in front. It is then removed with the project.
func (g *Gate) ownsVolume(name string) bool {
	if strings.HasPrefix(name, g.rules.Project) {
		return false
	}
	return slices.Contains(g.rules.OwnVolumes, name) || devcontainerID.MatchString(name)
}

// boundBy returns the directory of the host for which a volume is only another name, or "".
func (g *Gate) boundBy(ctx context.Context, m mount.Mount) (string, error) {
	var options map[string]string
	if m.VolumeOptions != nil && m.VolumeOptions.DriverConfig != nil {
		options = m.VolumeOptions.DriverConfig.Options
	}
	if m.Source != "" {
		existing, err := g.api.VolumeInspect(ctx, m.Source)
		if err == nil {
			options = existing.Options
		} else if !cerrdefs.IsNotFound(err) {
			return "", err
		}
	}
	return container.VolumeDirectory(options), nil
}

// checkInherited looks at the mounts that come from other containers, which cannot be corrected.
func (g *Gate) checkInherited(ctx context.Context, req *request) error {
	for _, from := range req.HostConfig.VolumesFrom {
		name, mode, _ := strings.Cut(from, ":")
		other, err := g.api.ContainerInspect(ctx, name)
		if err != nil {
			return err
		}
		for _, m := range other.Mounts {
			dir := m.Source
			if m.Type != mount.TypeBind {
				if dir, err = g.boundBy(ctx, mount.Mount{Source: m.Name}); err != nil {
					return err
				}
			}
			inherited := container.Mount{Source: dir, Target: m.Destination, Writable: m.RW && mode != "ro"}
			if err := g.rules.Check(req.service, inherited); err != nil {
				return err
			}
		}
	}
	return nil
}
