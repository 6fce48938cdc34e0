package api

import "time"

// Calls on remotes.
const (
	CallPush Call[PushRequest, Transfer] = "push"
	CallPull Call[PullRequest, Transfer] = "pull"
	// CallListRemote lists the sandboxes on a remote, by name.
	CallListRemote Call[Remote, []RemoteSandbox] = "list-remote"
)

// Remote names a remote, and says how to reach it.
type Remote struct {
	// URL is s3://BUCKET/PREFIX, or the absolute path of a directory.
	URL Text `json:"url"`
	// Environ is the caller's environment, as NAME=VALUE, by which S3 is reached.
	// The owner's never counts. It is never stored or logged.
	Environ []Text `json:"environ,omitempty"`
	// Identity, the content of an age identity file, is the key of an encrypted remote.
	// Without it, Passphrase is. Neither is ever stored or logged.
	Identity   Text `json:"identity,omitempty"`
	Passphrase Text `json:"passphrase,omitempty"`
}

// PushRequest sends a sandbox with its history.
type PushRequest struct {
	Target
	Remote
	// Encrypt makes a new remote an encrypted one.
	Encrypt bool `json:"encrypt,omitempty"`
}

// PullRequest makes a sandbox from the remote's Name, or brings one up to date.
type PullRequest struct {
	Caller
	Remote
	Name string `json:"name"`
	// As is the sandbox's name here, if that is not Name.
	As  string `json:"as,omitempty"`
	Cwd Text   `json:"cwd,omitempty"`
	Dir Text   `json:"dir,omitempty"`
	// Source is the local directory that commit is to merge into.
	Source Text `json:"source,omitempty"`
	// Strategy is snapshot, which is the default, or filesystem_copy.
	Strategy string `json:"strategy,omitempty"`
}

// Transfer is a sandbox after a push or a pull, with what travelled.
type Transfer struct {
	Sandbox
	// UpToDate says that the receiving side had every checkpoint already.
	UpToDate bool  `json:"up_to_date"`
	Objects  int   `json:"objects"`
	Bytes    int64 `json:"bytes"`
}

// RemoteSandbox is one sandbox on a remote.
type RemoteSandbox struct {
	Name   string    `json:"name"`
	Pushed time.Time `json:"pushed"`
}
