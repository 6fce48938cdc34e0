package engine

import (
	"context"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Strays are files that were written to a sandbox's mount point while it was
// not mounted. They stay where they are, and the sandbox is mounted over them.

// takeMountPoint readies the sandbox's usual place for a mount, and returns it
// as it is now.
func (s *sandbox) takeMountPoint(ctx context.Context) (place, error) {
	if d := s.layered(); d != nil {
		// After a crash the mount may still stand here, alive or dead.
		if d.mounter.Mounted(d.spec()) {
			return s.now().place, nil
		}
		if err := d.mounter.Unmount(ctx, d.spec()); err != nil {
			return place{}, err
		}
	}
	where, strays, err := s.now().Take()
	s.covered.Store(&strays)
	return where, err
}

// noteStrays names the sandbox's strays, if it has any.
func (s *sandbox) noteStrays(ctx context.Context) {
	if !s.space.isMount() {
		return
	}
	var strays []string
	wayOut := "Move them away, and copy them back once it is mounted."
	if !s.space.attached() {
		strays = s.now().Names()
	} else if covered := s.covered.Load(); covered != nil {
		strays, wayOut = *covered, `They are kept under the mount; "snapfs unmount" uncovers them.`
	}
	if len(strays) > 0 {
		notify.Notef(ctx, "warning: these were put in %s while %s was not mounted, and are not part of it:%s\n%s",
			phrase.Quote(s.path()), s.name, bullets(quoteAll(strays)), wayOut)
	}
}

// vacate gives up a place, and names what stays in it.
func vacate(ctx context.Context, p place) {
	p.Vacate()
	if kept := p.Names(); len(kept) > 0 {
		notify.Notef(ctx, "kept in %s, since snapfs cannot be sure that they are its own:%s", phrase.Quote(string(p.Path)), bullets(quoteAll(kept)))
	}
}
