//go:build !linux

package hostrun

import (
	"context"
	"errors"
	"fmt"
)

var errNotLinux = fmt.Errorf("running a command on the host needs Linux; use --in to run it in a container: %w", errors.ErrUnsupported)

// Run needs Linux.
func Run(context.Context, Spec) (Result, error) { return Result{}, errNotLinux }

// PassInterrupt does nothing, since Run has no results here.
func (Result) PassInterrupt() {}

// Tree is the processes of a command that another process runs.
type Tree struct{}

// FindTree needs Linux.
func FindTree(int) (Tree, error) { return Tree{}, errNotLinux }

// EndTree needs Linux.
func EndTree(context.Context, Tree) error { return errNotLinux }
