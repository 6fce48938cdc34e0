package remote

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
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
	// Name is the sandbox's, on an encrypted remote, whose keys do not show it.
	Name string `json:"name,omitempty"`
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

func (r *Remote) headKey(name string) string {
	if !r.IsEncrypted() {
		return headFolder + "/" + name
	}
	mac := hmac.New(sha256.New, r.nameKey)
	mac.Write([]byte(name))
	return headFolder + "/" + hex.EncodeToString(mac.Sum(nil))
}

// readHead returns the zero version if the remote has no such sandbox.
func (r *Remote) readHead(ctx context.Context, name string) (Head, blob.Version, error) {
	return r.readHeadAt(ctx, r.headKey(name))
}

func (r *Remote) readHeadAt(ctx context.Context, key string) (Head, blob.Version, error) {
	data, version, err := r.blobs.Get(ctx, key, maxHead)
	if errors.Is(err, blob.ErrAbsent) {
		return Head{}, "", nil
	} else if err != nil && !errors.Is(err, blob.ErrDamaged) {
		return Head{}, "", err
	}
	head, ok := decodeHead(data)
	if !ok || version == "" {
		return Head{}, "", api.Errorf(api.ErrFailed, "%s on the remote is damaged\nDelete it, and push the sandbox again from a store that has it.", phrase.Quote(key))
	}
	return head, version, nil
}

func (r *Remote) writeHead(ctx context.Context, name string, old blob.Version, head Head) error {
	if r.IsEncrypted() {
		head.Name = name
	}
	data, err := json.Marshal(head)
	if err != nil {
		return err
	}
	return r.blobs.Swap(ctx, r.headKey(name), old, append(data, '\n'))
}

// Head returns the head of a sandbox that has been pushed.
func (r *Remote) Head(ctx context.Context, name string) (Head, error) {
	if err := r.open(ctx); errors.Is(err, blob.ErrAbsent) {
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
	list := []api.RemoteSandbox{}
	if err := r.open(ctx); errors.Is(err, blob.ErrAbsent) {
		return list, nil
	} else if err != nil {
		return nil, err
	}
	infos, err := r.blobs.List(ctx, headFolder)
	if err == nil && r.IsEncrypted() {
		err = fanout.New(2*workers).Each(len(infos), func(i int) error {
			head, _, err := r.readHeadAt(ctx, headFolder+"/"+infos[i].Name)
			infos[i].Name = head.Name
			return err
		})
	}
	for _, info := range infos {
		if names.Check("sandbox", info.Name) == nil {
			list = append(list, api.RemoteSandbox{Name: info.Name, Pushed: info.Modified})
		}
	}
	slices.SortFunc(list, func(a, b api.RemoteSandbox) int { return strings.Compare(a.Name, b.Name) })
	return list, err
}
