package workspace

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// This file is about directories that a driver mounts, such as an overlay. Their
// files are in layers, which can change until the last process has left the mount.
// So the saved tree stands for an unmounted sandbox only while the driver's stamp
// is unchanged. Otherwise it is mounted out of sight for a moment, and read.

// Names in a sandbox's private directory.
const (
	// peekDir is the hidden mount point. It exists only while it may be in use.
	peekDir = "peek"
	// seenFile says which tree was read at which stamp.
	seenFile = "seen"
)

func (d *directory) attach(ctx context.Context) error {
	if d.mounter == nil {
		return nil
	}
	d.mountMu.Lock()
	defer d.mountMu.Unlock()
	err := d.mount(ctx)
	d.mounted.Store(err == nil)
	return err
}

// mount needs mountMu, as do remount, peek and endPeek.
func (d *directory) mount(ctx context.Context) error {
	if err := d.endPeek(ctx); err != nil {
		return err
	}
	return d.mounter.Mount(ctx, d.spec())
}

// remount mounts the sandbox again if someone else has unmounted it.
func (d *directory) remount(ctx context.Context) error {
	if !d.mounted.Load() || d.mounter.Mounted(d.spec()) {
		return nil
	}
	if _, err := d.w.takeMountPoint(ctx); err != nil {
		return err
	}
	return d.mount(ctx)
}

func (d *directory) detach(ctx context.Context) error {
	if d.mounter == nil {
		return nil
	}
	// The lock keeps imports out, which would take the bare mount point for the sandbox.
	dir, err := d.dirs.Lock(ctx, d.rec.Path())
	if err != nil {
		return err
	}
	defer dir.Unlock()
	d.dirs.Watches.Forget(d.rec.Path())
	wasMounted, err := d.unmount(ctx)
	// Without a head the record could not be read, and must not be written.
	if err != nil || !wasMounted || !d.rec.State().Made || d.rec.Head() == nil {
		return err
	}
	// The driver may have replaced a mount point that snapfs made.
	id, _ := realdir.Identify(d.rec.Path())
	locked := d.rec.Lock()
	defer locked.Unlock()
	locked.DirID = id
	_ = locked.PublishFact() // The next save tries again.
	return nil
}

func (d *directory) unmount(ctx context.Context) (wasMounted bool, err error) {
	d.mountMu.Lock()
	defer d.mountMu.Unlock()
	if err := d.endPeek(ctx); err != nil {
		return false, err
	}
	wasMounted = d.mounter.Mounted(d.spec())
	if err := d.mounter.Unmount(ctx, d.spec()); err != nil {
		return wasMounted, err
	}
	d.mounted.Store(false)
	return wasMounted, nil
}

// saveLayers saves the sandbox as it is about to be unmounted.
func (d *directory) saveLayers(ctx context.Context) error {
	stamp := d.mounter.Stamp(d.spec())
	// No later read looks at the files while the stamp holds, so this one must miss nothing.
	d.w.WalkNext("an unmount")
	// Any caller may flush a real directory, since this process does not serve it.
	tree, err := d.w.Present(ctx)
	if err != nil {
		return err
	}
	d.noteSeen(stamp, tree)
	return nil
}

func seenText(stamp string, tree snapshot.Entry) string { return stamp + " " + tree.Content.String() }

func (d *directory) noteSeen(stamp string, tree snapshot.Entry) {
	// Without the file, the next read only takes longer.
	_ = os.WriteFile(filepath.Join(d.spec().Private, seenFile), []byte(seenText(stamp, tree)), 0o600)
}

// readLayers returns the present tree, whatever has become of the mount.
func (d *directory) readLayers(ctx context.Context, dir *realdir.Locked) (snapshot.Entry, error) {
	d.mountMu.Lock()
	defer d.mountMu.Unlock()
	if err := d.remount(ctx); err != nil {
		return snapshot.Entry{}, err
	}
	spec := d.spec()
	if d.mounter.Mounted(spec) {
		tree, err := d.importFiles(ctx, dir)
		if err == nil && !d.mounter.Mounted(spec) {
			err = errors.New("the sandbox was unmounted while it was being read\nTry again")
		}
		return tree, err
	}
	saved, stamp := d.rec.State().Work, d.mounter.Stamp(spec)
	seen, _ := os.ReadFile(filepath.Join(spec.Private, seenFile)) // It may never have been written.
	if stamp != "" && string(seen) == seenText(stamp, saved) {
		return saved, nil
	}
	tree, err := d.peek(ctx)
	if err != nil {
		return tree, fmt.Errorf("%s is not mounted, and may have changed since it was saved: %w", d.rec.Name, err)
	}
	d.noteSeen(stamp, tree)
	return tree, nil
}

func (d *directory) peekSpec() strategy.DirSpec {
	spec := d.spec()
	spec.Path, spec.Made, spec.AllowOther = filepath.Join(spec.Private, peekDir), true, false
	return spec
}

// peek reads a sandbox that is not mounted, through the hidden mount point.
func (d *directory) peek(ctx context.Context) (tree snapshot.Entry, err error) {
	spec := d.peekSpec()
	if err := d.dirs.RefuseIfHalfChanged(d.rec.Path()); err != nil {
		return tree, err
	}
	if err := d.endPeek(ctx); err != nil {
		return tree, err
	}
	if err := os.Mkdir(spec.Path, 0o700); err != nil {
		return tree, err
	}
	defer func() { err = errors.Join(err, d.endPeek(context.WithoutCancel(ctx))) }()
	if err := d.mounter.Mount(ctx, spec); err != nil {
		return tree, err
	}
	skip := d.dirs.Skip(d.rec.Path(), d.rec.State().Filter)
	got, err := d.rec.Trees.Via(d.rec.Store).Import(ctx, spec.Path, snapshot.ImportOptions{Skip: skip})
	realdir.NoteWarnings(ctx, "warning: in "+d.rec.Name+":", got.Warnings)
	return got.Root, err
}

// endPeek takes away the hidden mount, even one that was made before a crash.
func (d *directory) endPeek(ctx context.Context) error {
	spec := d.peekSpec()
	if _, err := os.Lstat(spec.Path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err := d.mounter.Unmount(ctx, spec); err != nil {
		return err
	}
	return os.Remove(spec.Path)
}
