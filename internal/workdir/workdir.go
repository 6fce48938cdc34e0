// Package workdir tells a sandbox's directory from any other, and empties it.
package workdir

import (
	"context"
	"os"

	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// The directory driver is defined in package strategy.
type (
	Spec     = strategy.DirSpec
	Driver   = strategy.Driver
	Mounter  = strategy.Mounter
	Excluder = strategy.Excluder
)

// Fill is [strategy.DirSpec.Fill].
func Fill(ctx context.Context, spec Spec, dir string, tree snapshot.Entry, clone func(string, snapshot.Entry, *os.File) bool) error {
	return spec.Fill(ctx, dir, tree, clone)
}
