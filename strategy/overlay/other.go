//go:build !linux

package overlay

import (
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

type absent struct{ layers }

func newMounter() strategy.Driver { return absent{} }

func (absent) Available() error { return api.Errorf(api.ErrUnavailable, "overlays need Linux") }
