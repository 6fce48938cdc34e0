package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
)

// The files of an overlay are in its layers, which can change without the
// engine's knowledge until the last process has left the mount. So the saved
// tree stands for an unmounted one only while the layers are as they were then.
// Otherwise it is mounted out of sight for a moment, and read.

// Names in a sandbox's private directory.
const (
	// peekDir exists only while the sandbox may be mounted on it.
	peekDir = "peek"
	// seenFile says which tree was read from which state of the layers.
	seenFile = "seen"
)

// layered returns the sandbox's workspace if that is a mount of layers.
func (s *sandbox) layered() *dirSpace {
	if d, ok := s.space.(*dirSpace); ok && d.isMount() {
		return d
	}
	return nil
}

// saveLayers saves the sandbox as it is about to be unmounted.
func (d *dirSpace) saveLayers(ctx context.Context) error {
	stamp := d.mounter.Stamp(d.spec())
	tree, err := d.s.present(ctx)
	if err == nil {
		d.remember(stamp, tree)
	}
	return err
}

func seenText(stamp string, tree snapshot.Entry) string { return stamp + " " + tree.Content.String() }

func (d *dirSpace) remember(stamp string, tree snapshot.Entry) {
	// Without the file, the next look only takes longer.
	_ = os.WriteFile(filepath.Join(d.spec().Private, seenFile), []byte(seenText(stamp, tree)), 0o600)
}

// cutLayers returns the present tree, whatever has become of the mount.
func (d *dirSpace) cutLayers(ctx context.Context) (snapshot.Entry, error) {
	d.mounting.Lock()
	defer d.mounting.Unlock()
	if err := d.remount(ctx); err != nil {
		return snapshot.Entry{}, err
	}
	spec := d.spec()
	if d.mounter.Mounted(spec) {
		tree, err := d.read(ctx)
		if err == nil && !d.mounter.Mounted(spec) {
			err = errors.New("the sandbox was unmounted while it was being read\nTry again")
		}
		return tree, err
	}
	saved, stamp := d.s.now().Work, d.mounter.Stamp(spec)
	seen, _ := os.ReadFile(filepath.Join(spec.Private, seenFile)) // It may never have been written.
	if stamp != "" && string(seen) == seenText(stamp, saved) {
		return saved, nil
	}
	tree, err := d.peek(ctx)
	if err != nil {
		return tree, fmt.Errorf("%s is not mounted, and may have changed since it was saved: %w", d.s.name, err)
	}
	d.remember(stamp, tree)
	return tree, nil
}

// remount mounts the sandbox again if someone else has unmounted it. The caller
// holds d.mounting.
func (d *dirSpace) remount(ctx context.Context) error {
	if !d.up.Load() || d.mounter.Mounted(d.spec()) {
		return nil
	}
	if _, err := d.s.takeMountPoint(ctx); err != nil {
		return err
	}
	return d.mount(ctx)
}

func (d *dirSpace) peekSpec() workdir.Spec {
	spec := d.spec()
	spec.Path, spec.Made, spec.AllowOther = filepath.Join(spec.Private, peekDir), true, false
	return spec
}

// peek reads a sandbox that is not mounted.
func (d *dirSpace) peek(ctx context.Context) (_ snapshot.Entry, err error) {
	s, spec := d.s, d.peekSpec()
	if err := s.e.refuseIfHalfChanged(s.path()); err != nil {
		return snapshot.Entry{}, err
	}
	if err := d.endPeek(ctx); err != nil {
		return snapshot.Entry{}, err
	}
	if err := os.Mkdir(spec.Path, 0o700); err != nil {
		return snapshot.Entry{}, err
	}
	defer func() { err = errors.Join(err, d.endPeek(context.WithoutCancel(ctx))) }()
	if err := d.mounter.Mount(ctx, spec); err != nil {
		return snapshot.Entry{}, err
	}
	got, err := s.e.trees.Import(ctx, spec.Path, snapshot.ImportOptions{Skip: s.e.skipper(s.path(), s.now().Exclude)})
	noteWarnings(ctx, "warning: in "+s.name+":", got.Warnings)
	return got.Root, err
}

// endPeek takes away the mount that peek made, even before a crash.
func (d *dirSpace) endPeek(ctx context.Context) error {
	spec := d.peekSpec()
	if _, err := os.Lstat(spec.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.mounter.Unmount(ctx, spec); err != nil {
		return err
	}
	return os.Remove(spec.Path)
}
