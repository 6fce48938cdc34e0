// Package btrfs is a custom strategy whose sandbox is a btrfs snapshot of the
// source. It only makes the snapshot; snapfs adds history, merge, undo and fork.
//
//	err := strategy.RegisterDriver("btrfs", btrfs.Driver{})
//
// The source must be a subvolume, on the same filesystem as the sandbox. A
// subvolume inside it is an empty directory in the sandbox.
package btrfs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Driver implements [strategy.Driver].
type Driver struct{}

// Available looks for the program btrfs.
func (Driver) Available() error {
	if _, err := exec.LookPath("btrfs"); err != nil {
		return errors.New("the program btrfs is missing; install btrfs-progs")
	}
	return nil
}

// Create puts a snapshot of the source in place of the sandbox's empty directory.
// It ignores the tree, since snapfs changes a fork's files to match that.
func (Driver) Create(ctx context.Context, spec strategy.DirSpec, _ snapshot.Entry) error {
	if !spec.Made {
		return fmt.Errorf("a snapshot cannot be made in %q, which exists\nChoose a new directory", spec.Path)
	}
	if err := os.Remove(spec.Path); err != nil {
		return err
	}
	out, err := exec.CommandContext(ctx, "btrfs", "subvolume", "snapshot", spec.Source, spec.Path).CombinedOutput()
	if err != nil {
		return fmt.Errorf("btrfs: %w: %s\nThe source must be a subvolume on the sandbox's filesystem", err, bytes.TrimSpace(out))
	}
	return nil
}

// Remove has nothing to do. snapfs empties the snapshot and then removes its
// directory, which deletes the subvolume.
func (Driver) Remove(context.Context, strategy.DirSpec) error { return nil }
