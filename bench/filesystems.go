package bench

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// onEach races work on the named filesystems. Each turn gets a new mount that
// shows source, so nothing is cached but the disk's own pages. The disk's turn is
// in source itself, so work must leave that as it found it.
func (l *lab) onEach(ctx context.Context, source string, names []string, work func(name, dir string) error) error {
	var entrants []entrant
	for _, name := range names {
		entrants = append(entrants, entrant{name: name, turn: func() error {
			dir, err := l.show(ctx, name, source)
			if err != nil {
				return err
			}
			settle(l.root)
			return work(name, dir)
		}})
	}
	return l.race(ctx, entrants...)
}

func filesystems() []string { return []string{bySnapfs, byDisk, byFuseOverlay, byOverlay} }

func (l *lab) show(ctx context.Context, name, source string) (string, error) {
	switch name {
	case byDisk:
		return source, nil
	case bySnapfs:
		s, err := l.newSandbox(ctx, source)
		return s.path, err
	}
	if name == byOverlay && os.Geteuid() != 0 {
		return "", missingf("only root can mount it")
	}
	top := l.path("overlay")
	for _, part := range []string{"upper", "work", "merged"} {
		if err := os.MkdirAll(filepath.Join(top, part), 0o755); err != nil {
			return "", err
		}
	}
	// Relative, since the options cannot quote every path.
	lower, err := filepath.Rel(top, source)
	if err != nil {
		return "", err
	}
	program, merged := []string{"fuse-overlayfs"}, filepath.Join(top, "merged")
	if name == byOverlay {
		program = []string{"mount", "-t", "overlay", "overlay"}
	}
	l.unmountLater(merged)
	err = l.in(top).run(ctx, slices.Concat(program, []string{"-o", "lowerdir=" + lower + ",upperdir=upper,workdir=work", merged})...)
	return merged, optional(ctx, err)
}

// unmountLater comes before the mount, which may succeed although it is interrupted.
func (l *lab) unmountLater(dir string) {
	l.later(func(ctx context.Context) error {
		if mounts, _ := mounttab.Own(); !slices.ContainsFunc(mounts, func(m mounttab.Mount) bool { return m.Point == dir }) {
			return nil
		}
		if os.Geteuid() == 0 {
			return l.in(l.root).run(ctx, "umount", "--lazy", dir)
		}
		if need("fusermount3") != nil {
			return l.in(l.root).run(ctx, "fusermount", "-uz", dir)
		}
		return l.in(l.root).run(ctx, "fusermount3", "-uz", dir)
	})
}
