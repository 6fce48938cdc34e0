package main

import (
	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/cmd/snapfsd/internal/daemon"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
)

func serveCommand() *cobra.Command {
	var opts daemon.Options
	cmd := &cobra.Command{
		Use:     "serve",
		Short:   "Own a store, in the foreground",
		Example: "  snapfsd serve --store /var/lib/snapfs",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) (err error) {
			if opts.Store, err = storeToServe(opts.Store); err != nil {
				return err
			}
			return daemon.Serve(opts)
		},
	}
	cmd.Flags().StringVar(&opts.Store, "store", "", "the store's `DIR`")
	cmd.Flags().DurationVar(&opts.Idle, "idle", 0, "leave after this long with nothing open (default never)")
	cmd.Flags().BoolVar(&opts.Detached, "detached", false, "report to \"snapfsd start\", then write to the log alone")
	return cmd
}

func storeToServe(flag string) (string, error) {
	store, err := client.FindStore(flag)
	if err != nil {
		return "", err
	}
	return store, client.RefuseInsideRun(store)
}
