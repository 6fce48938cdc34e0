package client

import (
	"os"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// FindRemote describes a remote with what a store's owner needs to reach it as
// this process would. A nil environ stands for this process's.
func FindRemote(url string, environ []string) (api.Remote, error) {
	// HOST:DIR and s3:/BUCKET are mistakes, which the owner refuses.
	if first, _, _ := strings.Cut(url, "/"); !strings.Contains(first, ":") {
		dir, err := Absolute(url)
		return api.Remote{URL: api.Text(dir)}, err
	}
	if environ == nil {
		environ = os.Environ()
	}
	return api.Remote{URL: api.Text(url), Environ: append(rawtext.List(environ), api.Text("PWD="+WorkingDir()))}, nil
}
