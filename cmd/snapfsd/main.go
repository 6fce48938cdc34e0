// Command snapfsd is the companion of snapfs. It holds the engine and all else
// that would slow that program's start, and snapfs runs it when it is needed.
package main

import (
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/cmd/snapfsd/internal/daemon"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/helper"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/version"
)

func main() {
	helper.RunCounted()
	// Each request brings its own passphrase. Nothing that this program starts may inherit one.
	_ = os.Unsetenv(environ.Passphrase)
	root := &cobra.Command{
		Use:               "snapfsd",
		Short:             "The daemon of snapfs, which snapfs starts when it needs one",
		Example:           "  snapfsd serve --store /var/lib/snapfs",
		Version:           version.String(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(serveCommand(), startCommand(), mcpCommand(), doctorCommand(), benchCommand())
	if cmd, err := root.ExecuteC(); err != nil {
		console := term.Console{Stream: term.Open(os.Stderr)}
		console.Error(err)
		if detached, _ := cmd.Flags().GetBool("detached"); detached && errors.Is(err, api.ErrBusy) {
			os.Exit(daemon.ExitBusy)
		}
		if errors.Is(err, api.ErrInvalid) && cmd.Name() == "bench" {
			os.Exit(2)
		}
		os.Exit(1)
	}
}
