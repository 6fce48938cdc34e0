// Package none is the strategy without isolation. The sandbox is the source
// itself, so there is nothing to make and nothing that may be removed.
//
// A runner chooses it by name.
package none

import (
	"context"

	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// New returns the strategy's driver. Runners choose it by name instead.
func New() strategy.Driver { return driver{} }

type driver struct{}

func (driver) Available() error                                               { return nil }
func (driver) Create(context.Context, strategy.DirSpec, snapshot.Entry) error { return nil }
func (driver) Remove(context.Context, strategy.DirSpec) error                 { return nil }
