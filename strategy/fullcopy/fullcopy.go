// Package fullcopy is the strategy filesystem_copy: a plain directory, written
// from the store, that shares nothing with its source.
//
// A runner chooses it by name.
package fullcopy

import (
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() strategy.Driver { return driver{} }

type driver struct{}

func (driver) Available() error { return nil }

func (driver) Create(ctx context.Context, spec strategy.DirSpec, tree snapshot.Entry) error {
	return spec.Fill(ctx, spec.Path, tree, nil)
}

func (driver) Remove(context.Context, strategy.DirSpec) error { return nil }
