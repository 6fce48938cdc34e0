package engine

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// repairer mends a store, and keeps a sentence for each thing that it did.
type repairer struct {
	e    *Engine
	done []string
}

func (r *repairer) did(format string, args ...any) {
	r.done = append(r.done, fmt.Sprintf(format, args...))
}

func (e *Engine) repair(ctx context.Context) ([]string, error) {
	r := &repairer{e: e}
	doubted := e.store.Doubt() != nil
	if err := r.store(ctx); err != nil {
		return nil, err
	}
	if doubted {
		r.did("accepted the log as it is; look at each sandbox, since its latest changes may be missing")
	}
	var asleep []*sandbox
	for _, s := range e.all() {
		// An interrupted landing may have been waiting for a lost object.
		wake := doubted || s.unreadable != nil || s.now().Landing != nil
		if s.unreadable != nil {
			s = r.reload(ctx, s)
		}
		if s.unreadable != nil {
			continue
		}
		if err := r.sandbox(ctx, s); err != nil {
			return nil, err
		}
		if wake {
			asleep = append(asleep, s)
		}
	}
	if err := e.store.SyncUrgently(); err != nil {
		return nil, err
	}
	for _, s := range asleep {
		s.revive(ctx)
	}
	return r.done, nil
}

func (r *repairer) store(ctx context.Context) error {
	repaired, err := r.e.store.Repair(ctx)
	if err != nil {
		return err
	}
	if repaired.Indexes > 0 {
		r.did("rebuilt the index of %s", phrase.Count(repaired.Indexes, "pack"))
	}
	if repaired.Packs > 0 {
		r.did("salvaged what was sound in %s, and dropped %s", phrase.Count(repaired.Packs, "pack"), phrase.Count(len(repaired.Lost), "object"))
	}
	restored, err := r.e.restoreFromSpares()
	if restored > 0 {
		r.did("took %s from a spare copy", phrase.Count(restored, "record"))
	}
	return err
}

// reload replaces a sandbox that could not be read, unless it has been removed.
func (r *repairer) reload(ctx context.Context, old *sandbox) *sandbox {
	if old.lock(ctx) != nil {
		return old
	}
	defer old.unlock()
	h, _ := r.e.store.Ref(sandboxRefs + old.name)
	old.pub.Lock()
	old.removed = true
	old.pub.Unlock()
	old.space.close()
	return r.e.load(old.name, h)
}

// sandbox takes what s has lost from the real directories that may have it.
func (r *repairer) sandbox(ctx context.Context, s *sandbox) error {
	t := r.e.newTracer(ctx, r.e.has)
	lost, err := s.check(t)
	for _, dir := range s.realDirs() {
		if err != nil || len(lost) == 0 {
			break
		}
		// Objects are named by their content, so storing all that is there puts
		// back what is lost, wherever it has moved to.
		if _, err := r.e.trees.Import(ctx, dir, snapshot.ImportOptions{Skip: r.e.skipper(dir, s.now().Exclude)}); err != nil {
			notify.Notef(ctx, "warning: %v", err)
		}
		before := len(lost)
		if lost, err = s.check(t); len(lost) < before {
			r.did("took the data of %s of %s from %s", phrase.Count(before-len(lost), "path"), s.name, phrase.Quote(dir))
		}
	}
	if maimed := len(lost) > 0; err == nil && (maimed || s.now().Maimed) {
		// This also writes again a record that was lost together with its spare.
		err = s.amend(func(st *state) { st.Maimed = maimed })
	}
	return err
}

// realDirs lists the directories, none of them our own mount, in which the
// sandbox's files may also be.
func (s *sandbox) realDirs() (dirs []string) {
	if filepath.IsAbs(s.source()) && !s.hasLedger() {
		dirs = append(dirs, s.source())
	}
	if _, onDisk := s.space.(*dirSpace); onDisk && s.space.attached() && !s.inPlace() {
		dirs = append(dirs, s.path())
	}
	return dirs
}

// noteWaysOut says what can be done about damage that no repair can mend.
func (s *sandbox) noteWaysOut(ctx context.Context, problems []api.Problem) {
	ctx, _ = advising(ctx, advice.Scope{Sandbox: s.name})
	if s.unreadable != nil {
		notify.Notef(ctx, "%s cannot be brought back; \"snapfs rm --force -s %[1]s\" drops it", s.name)
		return
	}
	var ways []string
	if slices.ContainsFunc(problems, func(p api.Problem) bool { return p.Present }) {
		ways = append(ways, `write or delete the damaged files, or put others there with "snapfs restore REV [PATH]"`)
	}
	ways = append(ways,
		`"snapfs gc --older-than AGE" gives up the files of old checkpoints, damaged ones too`,
		`"snapfs fork NAME [--at REV]" goes on from a sound state without this history, and "snapfs rm" then drops it`)
	notify.Notef(ctx, "the rest of %s can be used as it is. To be rid of the damage:%s", s.name, bullets(ways))
}
