package client

import (
	"io"
	"os"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// maxKeyFile is far more than any identity file holds.
const maxKeyFile = 1 << 20

// FindRemote describes a remote with what a store's owner needs to reach and open it
// as this process would. A nil env stands for this process's. keyFile may be "".
func FindRemote(url, keyFile string, env []string) (remote api.Remote, err error) {
	if env == nil {
		env = os.Environ()
	}
	if keyFile == "" {
		remote.Passphrase = api.Text(environ.List(env).Get(environ.Passphrase))
	} else if remote.Identity, err = readKeyFile(keyFile); err != nil {
		return remote, err
	}
	// HOST:DIR and s3:/BUCKET are mistakes, which the owner refuses.
	if first, _, _ := strings.Cut(url, "/"); !strings.Contains(first, ":") {
		dir, err := Absolute(url)
		remote.URL = api.Text(dir)
		return remote, err
	}
	remote.URL, remote.Environ = api.Text(url), rawtext.List(append(environ.ForChild(env), "PWD="+WorkingDir()))
	return remote, nil
}

// readKeyFile reads the file here, and not in the owner, so that it may be a pipe.
func readKeyFile(path string) (api.Text, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") {
		return "", api.Errorf(api.ErrInvalid, "the key itself was given in place of its file\nSave it in a file, and give that file's path.")
	}
	f, err := os.Open(path)
	if err != nil {
		return "", api.Errorf(api.ErrInvalid, "cannot read the key file: %w", err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxKeyFile))
	if err != nil {
		return "", api.Errorf(api.ErrInvalid, "cannot read the key file: %w", err)
	}
	// No key at all would stand for a plain remote.
	if len(data) == 0 {
		return "", api.Errorf(api.ErrInvalid, "the key file %s is empty\nMake one with \"age-keygen -o FILE\".", phrase.Quote(path))
	}
	return api.Text(data), nil
}
