package main

import (
	"cmp"
	"fmt"
	"os"
	"time"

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

const idleVariable = "SNAPFS_DAEMON_IDLE"

func startCommand() *cobra.Command {
	var flag string
	cmd := &cobra.Command{
		Use:     "start",
		Short:   "Start a store's daemon in the background, unless it runs, and wait until it listens",
		Example: "  " + idleVariable + "=1h snapfsd start",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			store, err := storeToServe(flag)
			if err != nil {
				return err
			}
			idle, err := time.ParseDuration(cmp.Or(os.Getenv(idleVariable), "1m"))
			if err != nil {
				return fmt.Errorf("%s is not a duration such as 10m: %w", idleVariable, err)
			}
			self, err := os.Executable()
			if err != nil {
				return err
			}
			return daemon.Start(store, []string{self, "serve", "--store", store, "--idle", idle.String(), "--detached"})
		},
	}
	cmd.Flags().StringVar(&flag, "store", "", "the store's `DIR`")
	return cmd
}
