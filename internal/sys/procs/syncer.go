package procs

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"syscall"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/internal/sys/helper"
)

// syncerName is the name under which a copy of this program syncs the files
// that its standard input lists, and does nothing else.
const syncerName = "procs-syncer"

// syncElsewhere has another process sync the files. A FUSE server that is killed
// during I/O on its own mount cannot die.
func syncElsewhere(paths []string) error {
	cmd := environ.Command(context.Background(), "/", nil, "/proc/self/exe")
	cmd.Args = []string{syncerName}
	cmd.Stdin = strings.NewReader(strings.Join(paths, "\x00"))
	said, err := cmd.Output()
	if err != nil && len(said) > 0 {
		return errors.New(string(bytes.TrimSpace(said)))
	}
	return err
}

func init() {
	if helper.Is(syncerName, 0) {
		helper.Run(syncListed)
	}
}

func syncListed() (status int) {
	list, err := io.ReadAll(os.Stdin)
	for path := range strings.SplitSeq(string(list), "\x00") {
		err = errors.Join(err, syncFile(path))
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

// syncFile passes over a file that has been deleted or replaced.
func syncFile(path string) error {
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err == nil {
		err = errors.Join(f.Sync(), f.Close())
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ESTALE) {
		return nil
	}
	return err
}
