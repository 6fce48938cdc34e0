package containers

import (
	"context"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// An anchor is a path in the sandbox that a container binds, or on which it has
// something mounted. The kernel ties a mount to the file and not to its name. If
// an anchor is replaced or removed, a bind keeps the old file and a mount on it
// is detached, until the container is started again.

// anchors follows those of a project's running containers. The sandbox's lock guards it.
type anchors struct {
	// inodes has each anchor's inode number, which tells whether a tool has replaced it.
	inodes map[string]uint64
	// lost holds the anchors that are no longer the files to which the mounts are tied.
	lost map[string]bool
	// due says that a command of snapfs has changed an anchor, and has not dealt with that yet.
	due bool
}

// compare marks the anchors that a tool has replaced, renamed or removed.
func (a *anchors) compare(trees *snapshot.Store, present snapshot.Entry) {
	for path, inode := range a.inodes {
		if e, err := trees.Find(present, path); err != nil || e.Ino != inode {
			a.lost[path] = true
		}
	}
}

// noteSwap notes that snapfs has moved the sandbox's mount from one tree to another.
// [Set.Settle] must follow.
func (s *Set) noteSwap(before, after snapshot.Entry) {
	made, _ := s.made() // The next call that uses a container reports this failure.
	for _, in := range made {
		a := in.anchors
		if a == nil {
			continue
		}
		a.compare(s.rec.Trees, before)
		for path := range a.inodes {
			old, errOld := s.rec.Trees.Find(before, path)
			now, errNow := s.rec.Trees.Find(after, path)
			if errOld != nil || errNow != nil || !survivesSwap(old, now) {
				a.lost[path], a.due = true, true
			}
			a.inodes[path] = now.Ino
		}
	}
}

// survivesSwap reports whether a mount keeps its file when one entry takes the place of another.
func survivesSwap(old, now snapshot.Entry) bool {
	sameFile := old.Type == snapshot.TypeFile && old.SameData(now) && old.Ino == now.Ino && old.Link == 0 && now.Link == 0
	return old == now || sameFile || old.IsDir() && now.IsDir()
}

// Settle restarts the containers whose anchors a command has replaced. A failure costs a warning.
func (s *Set) Settle(ctx context.Context) {
	made, _ := s.made() // The next call that uses a container reports this failure.
	ctx = context.WithoutCancel(ctx)
	for _, in := range made {
		if in.anchors == nil || !in.anchors.due || !s.ws.Attached() {
			continue
		}
		in.anchors.due = false
		err := in.connect(ctx)
		if err == nil {
			err = in.resume(ctx, in.c.Running())
		}
		if err != nil && !isGone(err) {
			notify.Notef(ctx, "warning: the mounts of %s are out of date until its next command: %v", in.key, err)
		}
	}
}

// footing is how a container depends on the sandbox's mount.
type footing struct {
	// bound says that it binds the sandbox, or a part of it.
	bound bool
	// sources are the anchors that it binds, and anchors are all of them.
	sources, anchors []string
}

func (h hostPaths) footing(mounts []container.Mount) (f footing, err error) {
	sandbox := h.s.rec.Path()
	for _, outer := range mounts {
		if outer.Source == "" {
			continue
		}
		// A symlink may have taken the place of what the container is still tied to.
		if rel, ok := abspath.Below(h.s.link(), outer.Source); ok {
			f.bound = true
			f.anchors = append(f.anchors, rel)
		}
		real, err := h.follow(outer.Source, false)
		if err != nil {
			return f, err
		}
		if !overlap(real, sandbox) {
			continue
		}
		f.bound = true
		if rel, _ := abspath.Below(sandbox, real); rel != "" {
			f.sources = append(f.sources, rel)
		}
		for _, inner := range mounts {
			below, _ := abspath.Below(outer.Target, inner.Target)
			rel, _ := abspath.Below(sandbox, filepath.Join(real, below))
			f.anchors = append(f.anchors, rel)
		}
	}
	slices.Sort(f.anchors)
	f.anchors = slices.DeleteFunc(slices.Compact(f.anchors), func(path string) bool { return path == "" })
	return f, nil
}
