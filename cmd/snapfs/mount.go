package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mountview"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/render"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

func mountCommand(c *cli) *cobra.Command {
	var req api.CreateRequest
	var exclude []string
	cmd := &cobra.Command{
		Use:     "mount SOURCE [DIR]",
		Aliases: []string{"create"},
		Short:   "Make a sandbox of a directory, or bring one back",
		Long: `Make a sandbox of SOURCE at DIR, or at a default place, and print its path.
Nothing done in the sandbox reaches SOURCE until "snapfs commit".

SOURCE may also be container:NAME, to keep the history of a container alone.

With -s NAME and no SOURCE, bring that sandbox back as it was left.`,
		Example: `  sandbox=$(snapfs mount ~/shop) && cd "$sandbox"
  snapfs mount ~/shop /tmp/try --name try --exclude '*.log'
  snapfs mount -s try`,
		Args: arguments(0, 2),
	}
	cmd.RunE = c.action(func(ctx context.Context, args []string) error {
		if c.sandboxFlag == "" && len(args) > 0 {
			req.Exclude = rawtext.List(exclude)
			return c.create(ctx, req, args)
		}
		if len(args) == 0 && c.target.Sandbox == "" {
			return usagef("name a SOURCE to make a sandbox of, or with -s a sandbox to bring back")
		}
		if len(args) > 1 {
			return usagef("-s brings back a sandbox that exists; name a new one with --name")
		}
		for _, name := range []string{"name", "strategy", "type", "exclude", "in", "priority", "network"} {
			if cmd.Flags().Changed(name) {
				return usagef("--%s is for a new sandbox, and -s brings back one that exists", name)
			}
		}
		dir, err := optionalDir(args, 0)
		if err != nil {
			return err
		}
		mount := api.MountRequest{Target: c.target, Dir: dir, AllowOther: req.AllowOther, MaxSize: req.MaxSize}
		return c.printMounted(client.Do(ctx, c.client, api.CallMount, mount))
	})
	flags := cmd.Flags()
	flags.StringVar(&req.Name, "name", "", "the new sandbox's `NAME` (default from the source's)")
	flags.StringVar(&req.Strategy, "strategy", "", "the `STRATEGY` that makes the view (default from the type)")
	flags.StringVar(&req.Type, "type", "", "the source's `RESOURCE_TYPE`")
	flags.StringArrayVar(&exclude, "exclude", nil, "leave out what matches a gitignore `PATTERN` (repeatable)")
	flags.Func("max-size", "the most `SIZE` that the sandbox may add to the store, such as 2G, or none", func(text string) (err error) {
		if req.MaxSize = -1; text != "none" {
			req.MaxSize, err = units.ParseBytes(text)
		}
		return err
	})
	flags.StringVar(&req.In, "in", "", "the `ENV` that commands run in: host, devcontainer, image:REF or container:NAME")
	flags.StringVar(&req.Priority, "priority", "", "the `PRIORITY` of --in: override (the default), or fallback to let a devcontainer come first")
	flags.StringVar(&req.Network, "network", "", "the `NETWORK` of containers made from an image, such as none")
	flags.BoolVar(&req.AllowOther, "allow-other", false, "let other users, such as a container's, into the mount")
	flags.BoolVar(&req.Force, "force", false, "accept a source that would otherwise be questioned")
	return cmd
}

func (c *cli) create(ctx context.Context, req api.CreateRequest, args []string) (err error) {
	req.Cwd, req.Source, req.MaxSize = c.target.Cwd, api.Text(args[0]), max(0, req.MaxSize)
	if req.Dir, err = optionalDir(args, 1); err != nil {
		return err
	}
	if req.Caller, err = client.FindCaller(c.configFlag); err != nil {
		return err
	}
	req.Environ = os.Environ()
	sandbox, err := interruptible(ctx, c, api.CallCreate, req)
	if errors.Is(err, api.ErrNeedsForce) && c.console.CanAsk(os.Stdin) {
		c.console.Note(err.Error())
		if req.Force = c.console.Confirm(os.Stdin, "Make the sandbox all the same?"); !req.Force {
			return exitStatus(exitFailed)
		}
		sandbox, err = interruptible(ctx, c, api.CallCreate, req)
	}
	return c.printMounted(sandbox, err)
}

// printMounted concludes a call that mounts a sandbox. It prints the path, or the
// name if there is none. It refuses a path at which this process sees something else.
func (c *cli) printMounted(sandbox api.Sandbox, err error) error {
	if err != nil {
		return err
	}
	defer c.noteStranded(sandbox)
	if !mountview.Sees(sandbox) {
		return api.Errorf(api.ErrUnavailable, "the daemon has mounted %s at %s, but this process cannot see it there: they are in different mount namespaces\n"+
			"Use it from where the daemon was started, or run \"snapfs daemon stop\" and mount it again from here.",
			phrase.Quote(sandbox.Name), phrase.Quote(string(sandbox.Path)))
	}
	return c.print(sandbox, func(p *render.Printer) { p.Line(cmp.Or(string(sandbox.Path), sandbox.Name)) })
}

// noteStranded warns a shell that has the sandbox's path but is not in it, since
// what it writes would be in no checkpoint.
func (c *cli) noteStranded(sandbox api.Sandbox) {
	cwd := string(c.target.Cwd)
	if sandbox.Mounted && abspath.Within(cwd, string(sandbox.Path)) && mountview.Stranded(cwd) {
		c.console.Note(`your shell is still in what stood here before the mount; enter the sandbox with: cd "$PWD"`)
	}
}
