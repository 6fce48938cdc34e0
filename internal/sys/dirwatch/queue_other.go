//go:build !linux

package dirwatch

import (
	"errors"
	"math"

	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
)

var errNoInotify = errors.New("this system has no inotify")

// queue is never opened here.
type queue struct{}

func allowance() int                       { return math.MaxInt }
func checkFilesystem(dirfd.FD) error       { return nil }
func openQueue() (*queue, error)           { return nil, errNoInotify }
func (*queue) add(dirfd.FD) (int32, error) { return noWatch, errNoInotify }
func (*queue) remove(int32)                {}
func (*queue) wait() bool                  { return false }
func (*queue) close()                      {}
func (*queue) take(func(event)) error      { return nil }
