package engine

import (
	"context"
	"errors"
	"io/fs"

	"github.com/snapfs-go/snapfs/internal/sys/procs"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/snapshot"
)

// flushMappings brings in what running programs have stored through shared
// mappings of the sandbox's files, which until then only the kernel knows. It
// reads the mappings of every process, so checkpoints and steps do without it.
// The caller must not hold sandbox.pub, which the flush needs.
func (s *sandbox) flushMappings(ctx context.Context) {
	// Work that is not a client's call may be serving a request of the mount,
	// and a flush would then wait for itself.
	if ctx.Value(useKey{}) == nil {
		return
	}
	if s.path() == "" || !s.space.attached() {
		return
	}
	writable, err := procs.FlushMappings(s.path())
	if _, onDisk := s.space.(*dirSpace); onDisk && len(writable) > 0 {
		// A store to a page that is already dirty leaves the file's times as they are.
		err = s.doubtFiles(ctx, writable)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		notify.Notef(ctx, "what a running program has stored through a mapping may be left out: %v", err)
	}
}

// doubtFiles has the next import of the sandbox's directory read the files at
// paths, whatever their times say.
func (s *sandbox) doubtFiles(ctx context.Context, paths []string) error {
	_, release, err := s.space.hold(ctx)
	if err != nil {
		return err
	}
	defer release()
	ref := importRef(cacheName(s.path(), s.now().Exclude))
	last := s.e.lastImport(ref)
	if !last.Root.Exists() {
		return nil
	}
	edits := map[string]snapshot.Entry{}
	for _, path := range paths {
		file, err := s.e.trees.Find(last.Root, path)
		if err != nil {
			return err
		}
		if file.Type == snapshot.TypeFile {
			file.Ctime = snapshot.Time{}
			edits[path] = file
		}
	}
	if last.Root, err = s.e.trees.Edit(last.Root, edits); err != nil {
		return err
	}
	return s.e.putRecord(ref, last)
}
