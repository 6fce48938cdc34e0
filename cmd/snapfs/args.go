package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// many stands for no limit on the number of arguments.
const many = -1

// arguments checks how many arguments a command has. None may be empty, which
// is how an unset variable would widen a path to the whole sandbox.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("an argument is missing from \"%s %s\"", cmd.Parent().CommandPath(), cmd.Use)
		case most == 0 && len(args) == 1 && slices.Contains([]string{"unmount", "status", "rollback", "update"}, cmd.Name()) && cmd.Parent() == cmd.Root():
			return fmt.Errorf("unexpected argument %s; to name a sandbox, write \"snapfs %s -s %[1]s\"", phrase.Quote(args[0]), cmd.Name())
		case most != many && len(args) > most:
			return fmt.Errorf("unexpected argument %s after \"%s %s\"", phrase.Quote(args[most]), cmd.Parent().CommandPath(), cmd.Use)
		case slices.Contains(args, ""):
			return errors.New("an argument is empty")
		}
		return nil
	}
}

// refuseEmptyFlags keeps an unset variable in a script from turning a command on
// something else.
func refuseEmptyFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usagef("the value of --%s is empty", name)
		}
	}
	return nil
}

// optional returns an argument, or "" if there are not that many.
func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

// optionalDir returns an argument as an absolute path, or "".
func optionalDir(args []string, i int) (api.Text, error) {
	dir, err := client.Absolute(optional(args, i))
	return api.Text(dir), err
}

// durationFlag adds a flag that takes days too.
func durationFlag(cmd *cobra.Command, name, usage string, set func(time.Duration)) {
	cmd.Flags().Func(name, usage, func(text string) error {
		d, err := units.ParseDuration(text)
		set(d)
		return err
	})
}
