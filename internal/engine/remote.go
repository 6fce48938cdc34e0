package engine

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/remote"
	"github.com/snapfs-go/snapfs/internal/engine/remote/blob"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// In the store, remotesDir caches each remote's indexes, and encryptedDir has an empty
// file for each remote that is known to be encrypted.
const (
	remotesDir   = "remotes"
	encryptedDir = "encrypted-remotes"
)

// ListRemote describes the sandboxes on a remote.
func (e *Engine) ListRemote(ctx context.Context, req api.Remote) ([]api.RemoteSandbox, error) {
	return call(ctx, e, "list "+remoteName(req), func(ctx context.Context) ([]api.RemoteSandbox, error) {
		r, done, err := e.connect(ctx, req, nil)
		if err != nil {
			return nil, err
		}
		defer done()
		return r.List(ctx)
	})
}

// remoteName names a remote in a message, unless a password was written into it.
func remoteName(req api.Remote) string {
	if url := string(req.URL); filepath.IsAbs(url) || !strings.Contains(url, "@") {
		return phrase.Quote(url)
	}
	return "the remote"
}

// connect opens a remote, for reading if no sandbox is to be pushed.
func (e *Engine) connect(ctx context.Context, req api.Remote, pushed *sandbox) (_ *remote.Remote, done func(), err error) {
	key, err := remote.ParseKey(string(req.Identity), string(req.Passphrase))
	if err != nil {
		return nil, nil, err
	}
	var blobs blob.Store
	switch url := string(req.URL); {
	case strings.HasPrefix(url, blob.Scheme):
		blobs, err = blob.OpenS3(ctx, url, environ.ForChild(rawtext.Strings(req.Environ)))
	case filepath.IsAbs(url):
		blobs, err = e.sandboxes.remoteDir(req.URL, pushed)
	default:
		err = api.Errorf(api.ErrInvalid, "a remote is s3://BUCKET/PREFIX or a directory\nFor another service than Amazon's, set AWS_ENDPOINT_URL.")
	}
	if err != nil {
		return nil, nil, err
	}
	name := cas.Sum([]byte(strings.TrimRight(string(req.URL), "/"))).String()
	r := remote.New(blobs, e.store, filepath.Join(e.dir, remotesDir, name))
	r.Encryption = remote.Encryption{Key: key, Known: filepath.Join(e.dir, encryptedDir, name)}
	return r, blobs.Close, nil
}

func (r *registry) remoteDir(url api.Text, pushed *sandbox) (blob.Store, error) {
	dir, mount, err := r.hostPath("", url)
	if err != nil {
		return nil, err
	}
	if abspath.Within(dir, r.store) || mount != nil || pushed != nil && r.standingAt(dir) != nil {
		return nil, api.Errorf(api.ErrInvalid, "it lies in the store or in one of its sandboxes\nChoose another directory.")
	}
	if pushed == nil {
		_, err = os.Stat(dir)
	} else if abspath.Within(dir, pushed.rec.Source()) {
		// As after "push origin". The next update would bring it into the sandbox.
		err = api.Errorf(api.ErrInvalid, "it lies in the sandbox's source\nGive s3://BUCKET/PREFIX, or a directory outside the project.")
	} else {
		err = remote.CheckDir(dir)
	}
	return blob.Dir(dir), err
}
