package snapfs

import (
	"context"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

// Remote is a place through which sandboxes move between stores.
type Remote struct {
	// URL is s3://BUCKET/PREFIX or a directory.
	URL string
	// Environ holds, as NAME=VALUE, the AWS_* and other variables by which S3 is
	// reached. Nil stands for this process's.
	Environ []string
	// KeyFile holds the age identity of an encrypted remote. Without one, its key is
	// the passphrase that SNAPFS_REMOTE_PASSPHRASE has in Environ.
	KeyFile string
	// Encrypt has a push make a new remote an encrypted one.
	Encrypt bool
}

func (r Remote) request() (api.Remote, error) { return client.FindRemote(r.URL, r.KeyFile, r.Environ) }

// Transfer says what a push or a pull moved.
type Transfer struct {
	// Head is the number of the newest checkpoint that was pushed, or that the
	// sandbox has after the pull.
	Head int
	// UpToDate says that the receiving side had every checkpoint already.
	UpToDate bool
	// Objects and Bytes count what travelled, compressed.
	Objects int
	Bytes   int64
}

func transferOf(t api.Transfer) Transfer { return Transfer{t.Head, t.UpToDate, t.Objects, t.Bytes} }

// Push sends the sandbox and its history under the same name, after saving
// unsaved work as a checkpoint. Ignored files, such as .env, travel too;
// [WithNotes] hears of likely secrets before they are sent. If the remote has
// checkpoints that the sandbox lacks, it fails with [ErrConflict].
func (s *Sandbox) Push(ctx context.Context, to Remote) (Transfer, error) {
	remote, err := to.request()
	if err != nil {
		return Transfer{}, err
	}
	t, err := s.store.engine.Push(ctx, api.PushRequest{Target: s.target, Remote: remote, Encrypt: to.Encrypt})
	return transferOf(t), err
}

// PullOptions adjust a pull.
type PullOptions struct {
	// As is the sandbox's name here, by default the remote's.
	As string
	// Dir is where the sandbox stands, by default in the store.
	Dir string
	// Source is the directory that Commit and Update work with. Without one
	// they fail with [ErrUnsupported].
	Source string
	// Strategy is that of a new sandbox: snapshot, the default, or filesystem_copy.
	Strategy string
}

// Pull makes a sandbox from the remote's that has the given name, or brings it
// up to date, and mounts it. If each has checkpoints that the other lacks, it
// fails with [ErrConflict].
func (s *Store) Pull(ctx context.Context, from Remote, name string, opts PullOptions) (*Sandbox, Transfer, error) {
	remote, err := from.request()
	if err != nil {
		return nil, Transfer{}, err
	}
	t, err := s.engine.Pull(ctx, api.PullRequest{
		Caller: s.caller, Remote: remote, Name: name, Cwd: workingDir(),
		As: opts.As, Dir: api.Text(opts.Dir), Source: api.Text(opts.Source), Strategy: opts.Strategy,
	})
	sandbox, err := s.handle(t.Sandbox, err)
	return sandbox, transferOf(t), err
}

// RemoteSandbox is one sandbox on a remote.
type RemoteSandbox struct {
	Name   string
	Pushed time.Time
}

// RemoteSandboxes returns a remote's sandboxes, sorted by name.
func (s *Store) RemoteSandboxes(ctx context.Context, on Remote) ([]RemoteSandbox, error) {
	remote, err := on.request()
	if err != nil {
		return nil, err
	}
	list, err := s.engine.ListRemote(ctx, remote)
	return convertAll(list, func(listed api.RemoteSandbox) RemoteSandbox { return RemoteSandbox(listed) }), err
}
