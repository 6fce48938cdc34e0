package remote

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

const (
	headFolder = "sandboxes"
	maxHead    = 1 << 20
	// maxIno leaves the counter room to grow for ever.
	maxIno = 1 << 53
)

// Head is all that a remote knows of a sandbox besides its checkpoints. It has
// no place for a path, a setting or a command.
type Head struct {
	// ID and Number are those of the newest checkpoint.
	ID     cas.Hash `json:"head"`
	Number int      `json:"number"`
	// GivenUp is the number below which untagged checkpoints may lack the
	// contents of their files.
	GivenUp int `json:"given_up,omitempty"`
	// LastIno is the highest inode number that was given out.
	LastIno uint64 `json:"last_ino"`
	// Users lists the user ids under which the sandbox has been worked in.
	Users []uint32 `json:"users,omitempty"`
}

func decodeHead(data []byte) (h Head, ok bool) {
	err := json.Unmarshal(data, &h)
	return h, err == nil && !h.ID.IsZero() && h.GivenUp >= 0 && h.GivenUp <= h.Number && h.LastIno <= maxIno
}

func headKey(name string) string { return headFolder + "/" + name }

// readHead returns the zero version if the remote has no such sandbox.
func (r *Remote) readHead(ctx context.Context, name string) (Head, blob.Version, error) {
	data, version, err := r.blobs.Get(ctx, headKey(name), maxHead)
	if errors.Is(err, blob.ErrAbsent) {
		return Head{}, "", nil
	} else if err != nil {
		return Head{}, "", err
	}
	head, ok := decodeHead(data)
	if !ok || version == "" {
		return Head{}, "", api.Errorf(api.ErrFailed, "%s on the remote is damaged\nDelete it, and push the sandbox again from a store that has it.", headKey(name))
	}
	return head, version, nil
}

func (r *Remote) writeHead(ctx context.Context, name string, old blob.Version, head Head) error {
	data, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return r.blobs.Swap(ctx, headKey(name), old, append(data, '\n'))
}

// Head returns the head of a sandbox that has been pushed.
func (r *Remote) Head(ctx context.Context, name string) (Head, error) {
	if err := r.checkFormat(ctx); errors.Is(err, blob.ErrAbsent) {
		return Head{}, api.Errorf(api.ErrNotFound, "nothing has been pushed there\nCheck the URL.")
	} else if err != nil {
		return Head{}, err
	}
	head, version, err := r.readHead(ctx, name)
	if err == nil && version == "" {
		err = api.Errorf(api.ErrNotFound, "the remote has no sandbox named %s\n\"snapfs ls URL\" lists them.", name)
	}
	return head, err
}

// List returns the remote's sandboxes, by name.
func (r *Remote) List(ctx context.Context) ([]api.RemoteSandbox, error) {
	if err := r.checkFormat(ctx); err != nil && !errors.Is(err, blob.ErrAbsent) {
		return nil, err
	}
	list := []api.RemoteSandbox{}
	infos, err := r.blobs.List(ctx, headFolder)
	for _, info := range infos {
		if names.Check("sandbox", info.Name) == nil {
			list = append(list, api.RemoteSandbox{Name: info.Name, Pushed: info.Modified})
		}
	}
	slices.SortFunc(list, func(a, b api.RemoteSandbox) int { return strings.Compare(a.Name, b.Name) })
	return list, err
}
