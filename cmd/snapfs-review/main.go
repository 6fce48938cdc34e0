// Command snapfs-review serves the page of "snapfs review", which runs it. It is a
// program of its own because loading the syntax colours would triple the time that
// snapfsd takes to start, and add a fifth to an idle daemon's memory.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/review"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/ui/term"
	"github.com/snapfs-go/snapfs/internal/version"
)

func main() {
	if err := command().Execute(); err != nil {
		console := term.Console{Stream: term.Open(os.Stderr)}
		console.Error(err)
		os.Exit(1)
	}
}

func command() *cobra.Command {
	var c client.Client
	var target api.Target
	var port uint16
	var open, asJSON bool
	cmd := &cobra.Command{
		Use:           "snapfs-review",
		Short:         "Serve the review page, for \"snapfs review\"",
		Example:       "  snapfs-review --sandbox shop",
		Version:       version.String(),
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if c.Store, err = client.FindStore(c.Store); err != nil {
				return err
			}
			target.Cwd = api.Text(client.WorkingDir())
			// A directory that is held would outlive its sandbox's unmount.
			if err := os.Chdir("/"); err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			server, err := review.Listen(ctx, c, target, port)
			if err != nil {
				return err
			}
			if asJSON {
				err = json.NewEncoder(os.Stdout).Encode(map[string]string{"url": server.Address()})
			} else {
				_, err = fmt.Println(server.Address())
			}
			if err != nil {
				return err
			}
			if open {
				go openBrowser(server.Address())
			}
			return server.Serve(ctx)
		},
	}
	cmd.Flags().StringVar(&c.Store, "store", "", "the store's `DIR`")
	cmd.Flags().StringVar(&target.Sandbox, "sandbox", "", "the sandbox's `NAME` (default: the working directory's)")
	cmd.Flags().Uint16Var(&port, "port", 0, "listen on port `N`")
	cmd.Flags().BoolVar(&open, "open", false, "open the browser")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the address as JSON")
	return cmd
}

func openBrowser(address string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := environ.Command(context.Background(), "", nil, opener, address)
	// A browser that this starts must outlive the Ctrl-C that ends the page.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Run(); err != nil {
		console := term.Console{Stream: term.Open(os.Stderr)}
		console.Note(fmt.Sprintf("cannot open a browser with %s (%v); open the address yourself", opener, err))
	}
}
