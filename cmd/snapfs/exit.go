package main

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

const (
	exitFailed   = 1
	exitUsage    = 2
	exitConflict = 3
)

// failureStatus is the annotation of a command that has one status for all its failures.
const failureStatus = "failure-status"

// exitStatus ends a command that has said all that there is to say.
type exitStatus int

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// usageError is a command line that makes no sense.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// conclude reports a command's error and returns its exit status.
func (c *cli) conclude(cmd *cobra.Command, err error) int {
	if status, ok := errors.AsType[exitStatus](err); ok || err == nil {
		return int(status)
	}
	status := exitFailed
	switch {
	case !c.understood || errors.As(err, new(usageError)):
		status = exitUsage
		err = fmt.Errorf("%s\nRun \"%s --help\" for the usage.", strings.TrimSpace(quoteFlag(err)), cmd.CommandPath()) //nolint:staticcheck // a sentence for the user
	case errors.Is(err, api.ErrInvalid):
		status = exitUsage
	case errors.Is(err, api.ErrConflict):
		status = exitConflict
	}
	c.console.Error(err)
	if fixed, err := strconv.Atoi(cmd.Annotations[failureStatus]); err == nil {
		return fixed
	}
	return status
}

// quoteFlag words an error of the flag parser, which repeats unknown flags raw.
func quoteFlag(err error) string {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok {
		if name := cmp.Or(unknown.GetSpecifiedShortnames(), unknown.GetSpecifiedName()); phrase.Quote(name) != name {
			return "unknown flag: " + phrase.Quote(name)
		}
	}
	return err.Error()
}
