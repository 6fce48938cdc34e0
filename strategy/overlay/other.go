//go:build !linux

package overlay

import (
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/workdir"
)

type absent struct{ layers }

func newMounter() workdir.Driver { return absent{} }

func (absent) Available() error { return api.Errorf(api.ErrUnavailable, "overlays need Linux") }
