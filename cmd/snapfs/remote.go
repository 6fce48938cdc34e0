package main

import (
	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

// remoteFlags gives a command the flag --key-file. It returns the function that
// describes the remote at a URL, once the flags have been parsed.
func remoteFlags(cmd *cobra.Command) func(url string) (api.Remote, error) {
	keyFile := cmd.Flags().String("key-file", "", "the `FILE` with an encrypted remote's age identity (default: $SNAPFS_REMOTE_PASSPHRASE)")
	return func(url string) (api.Remote, error) {
		if err := refuseEmptyFlags(cmd, "key-file"); err != nil {
			return api.Remote{}, err
		}
		return client.FindRemote(url, *keyFile, nil)
	}
}
