package keeper

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// coverWithCopies mounts a read-only copy, which is the user's, over each of the
// request's Copied files. Only one tool needs them, so a file that cannot be covered
// gives a warning and no error.
func coverWithCopies(req *Request) error {
	if len(req.Copied) == 0 {
		return nil
	}
	// A file can be bound only from a filesystem that is mounted somewhere. The
	// sandbox's directory is sure to exist, and lends its place for a moment.
	scratch := req.Sandbox
	if err := unix.Mount("snapfs-copies", scratch, "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, ""); err != nil {
		return mountError(scratch, err)
	}
	for i, path := range req.Copied {
		if err := coverWithCopy(path, filepath.Join(scratch, strconv.Itoa(i))); err != nil {
			fmt.Fprintln(os.Stderr, "snapfs:", phrase.Sprintf("warning: ssh may refuse %s here: %v", phrase.Quote(path), err))
		}
	}
	readOnly := unix.Mount("", scratch, "", unix.MS_REMOUNT|unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV, "")
	return mountError(scratch, errors.Join(readOnly, unix.Unmount(scratch, unix.MNT_DETACH)))
}

func coverWithCopy(path, copyPath string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := os.WriteFile(copyPath, data, 0o444); err != nil {
		return err
	}
	return unix.Mount(copyPath, path, "", unix.MS_BIND, "")
}
