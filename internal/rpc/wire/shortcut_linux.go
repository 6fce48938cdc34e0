package wire

import (
	"os"
	"strconv"
)

// shortcut returns a short path to dir that works until it is released.
func shortcut(dir string) (path string, release func(), err error) {
	f, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return "/proc/self/fd/" + strconv.Itoa(int(f.Fd())), func() { _ = f.Close() }, nil
}
