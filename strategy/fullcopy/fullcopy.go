// Package fullcopy is the strategy filesystem_copy: a plain directory, written
// from the store, that shares nothing with its source.
//
// A runner chooses it by name.
package fullcopy

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() workdir.Driver { return driver{} }

type driver struct{}

func (driver) Available() error { return nil }

func (driver) Create(ctx context.Context, spec workdir.Spec, tree snapshot.Entry) error {
	return workdir.Fill(ctx, spec, spec.Path, tree, nil)
}

func (driver) Remove(context.Context, workdir.Spec) error { return nil }
