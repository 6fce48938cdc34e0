// Package workspace gives a sandbox its writable files, and keeps the sandbox's
// record in step with them.
//
// Strategies differ only in their backend: a FUSE view, a real directory, a
// strategy that manages its own state, or nothing at all for a container. Callers
// never learn which it is. They ask [Workspace.Can] what it can do.
//
// A method that changes the history, the files or the mount needs the sandbox's
// lock, which the caller holds. Further locks are taken in this order: the real
// directory's, the record's, and the backend's own.
package workspace

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Env is what a workspace needs of the engine and of its sandbox.
type Env struct {
	Catalog *Catalog
	Dirs    *realdir.Dirs
	Budget  *fusefs.Budget
	Log     *slog.Logger
	// Linked says that this process may use its own mounts.
	Linked bool
	// Explain words an error for users. The verb completes "cannot ...".
	Explain func(verb string, err error) error
	// HostPath resolves the symlinks in an absolute path, without entering a mount.
	HostPath func(path string) (string, error)
	// ClaimPath keeps other sandboxes away from a path until release is called.
	ClaimPath func(path string) (release func(), err error)
	// Enter admits background work, unless the engine is closing.
	Enter func() (leave func(), err error)
	// Lock takes the sandbox's lock for background work, which then runs under ctx.
	Lock func() (ctx context.Context, unlock func(), err error)
	// BeforeUnmount precedes each unmount that the workspace starts by itself.
	BeforeUnmount func(context.Context)
	// Fits says quickly whether that many more bytes surely fit in the quota.
	// Admit finds out for certain, and may save the workspace to do so.
	Fits  func(unsaved int64) bool
	Admit func(unsaved int64) error
}

// Abilities says what a workspace can do.
type Abilities struct {
	// SelfManaged says that the strategy keeps the state; see [Delegate].
	SelfManaged bool
	// Ledger says that the trees hold a list of changes, and not files.
	Ledger bool
	// Database says that the sandbox is a transaction, which ends with this process.
	Database bool
	// AnySource says that the strategy judges for itself which sources it takes.
	AnySource bool
	// NoFiles says that the sandbox is a container alone.
	NoFiles bool
	// InStore says that all of the state is in the store. Such a sandbox is whole
	// as soon as its record is, is cheap to save, and can keep to a quota.
	InStore bool
	// Served says that this process serves the files, and so sees each write.
	Served bool
	// OnDisk says that a driver made a real directory, which is read by imports.
	OnDisk bool
	// Placed says that the engine chooses the path, and InSource that it is the source.
	Placed, InSource bool
	// Copyable says that a copy of the directory would be a whole sandbox.
	Copyable bool
	// Redirects says that "snapfs run" shows the sandbox at the source's path.
	Redirects bool

	mounts bool
}

// backend is the part of a workspace in which strategies differ.
type backend interface {
	create(ctx context.Context, address string, exact bool) error
	discard(ctx context.Context, userAsked bool) error
	// attach makes the files usable at the sandbox's path. detach ends that, and
	// discards nothing. attached may be called at any time.
	attach(ctx context.Context) error
	detach(ctx context.Context) error
	attached() bool
	// read returns the present tree. The caller holds the record's lock, and the
	// lock on the real directory. That is nil if there is no such directory.
	read(ctx context.Context, dir *realdir.Locked) (snapshot.Entry, error)
	replace(ctx context.Context, plan Plan) error
}

// Workspace is the writable files of one sandbox.
type Workspace struct {
	rec     *record.Handle
	env     Env
	can     Abilities
	backend backend
	// At most one of these is set, and it is then the backend.
	view     *view
	dir      *directory
	delegate *Delegate

	problem atomic.Pointer[string]
	// covered lists the stray files that lie under the mount.
	covered atomic.Pointer[[]string]
}

// New returns the workspace that a record describes. It makes and mounts nothing.
func New(rec *record.Handle, env Env) *Workspace {
	kind := env.Catalog.kindOfRecord(&rec.State().Record)
	w := &Workspace{rec: rec, env: env, can: kind.can}
	switch {
	case kind.can.NoFiles:
		w.backend = noFiles{w}
	case kind.can.Served:
		w.view = newView(w)
		w.backend = w.view
	case kind.can.SelfManaged:
		w.delegate = &Delegate{w: w, rec: rec}
		w.backend = w.delegate
	case kind.driver != nil:
		w.dir = newDirectory(w, kind)
		w.backend = w.dir
	default:
		w.backend = noDriver{errMissing(rec.State().Strategy)}
	}
	return w
}

// Can says what the workspace can do.
func (w *Workspace) Can() Abilities {
	can := w.can
	can.Ledger = can.SelfManaged && w.rec.Path() == ""
	return can
}

// Delegate returns the calls of a self-managed workspace, and nil for any other.
func (w *Workspace) Delegate() *Delegate { return w.delegate }

// IsMount reports whether the files are reached through a mount. Other workspaces
// cannot move, and are on disk whether they are attached or not.
func (w *Workspace) IsMount() bool { return w.can.mounts }

// Attached reports whether the sandbox is usable at its path.
func (w *Workspace) Attached() bool { return w.backend.attached() }

// IsMounted reports whether the workspace is a mount, and is attached.
func (w *Workspace) IsMounted() bool { return w.IsMount() && w.Attached() }

// RequireHistory fails for a command that needs the state to be in snapfs's hands.
func (w *Workspace) RequireHistory(command string) error {
	if !w.can.SelfManaged {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the strategy %s has no %s\n\"snapfs strategies\" shows what each can do.",
		w.rec.State().Strategy, command)
}

// RequireDirectory fails for a sandbox that is a container alone.
func (w *Workspace) RequireDirectory() error {
	if !w.can.NoFiles {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the sandbox %s is the container itself, whose changes are in place already\n"+
		"\"snapfs checkpoint\" makes an image of them, and \"snapfs rollback\" takes them back.", w.rec.Name)
}

// RequirePortable fails for a sandbox that cannot be pushed or pulled.
func (w *Workspace) RequirePortable() error {
	if !w.can.SelfManaged {
		return nil
	}
	return api.Errorf(api.ErrUnsupported, "the strategy %s keeps the state of %s itself, so that cannot travel\n"+
		"Only sandboxes of a built-in directory strategy or of a custom driver can be pushed and pulled.", w.rec.State().Strategy, w.rec.Name)
}

// Loss says why the files are gone or out of reach, if that is known.
func (w *Workspace) Loss() error {
	if w.delegate != nil {
		if err := w.delegate.lost.Load(); err != nil {
			return *err
		}
	}
	return refuseIfCopied(w.rec, w.can)
}

// refuseIfCopied fails if the store is a copy, and the files belong to the original.
func refuseIfCopied(rec *record.Handle, can Abilities) error {
	st := rec.State()
	if st.CopiedFrom == "" {
		return nil
	}
	wayOut := ""
	if !can.SelfManaged && st.Head != nil {
		if _, inStore := abspath.Below(rec.Dir, rec.Path()); !inStore {
			wayOut = fmt.Sprintf("\nThey stay in %s.", phrase.Quote(rec.Path()))
		}
		wayOut += fmt.Sprintf("\nGo on in this store with \"snapfs fork NEW --at %d\", which lacks any later change.",
			st.Head.Number)
	}
	return api.Errorf(api.ErrUnavailable, "this store is a copy, and the files of %s belong to the store that was at %s%s",
		rec.Name, phrase.Quote(string(st.CopiedFrom)), wayOut)
}

// SetProblem logs a failure that no caller heard of, and keeps it for ls and
// status. A nil error clears it.
func (w *Workspace) SetProblem(verb string, err error) {
	if err == nil {
		w.problem.Store(nil)
		return
	}
	text := w.env.Explain(verb, err).Error()
	if old := w.problem.Swap(&text); old == nil || *old != text {
		w.env.Log.Error(text, "sandbox", w.rec.Name)
	}
}

// Problem says what is wrong with the sandbox, or is empty.
func (w *Workspace) Problem() string {
	if problem := w.problem.Load(); problem != nil {
		return *problem
	}
	if err := w.Loss(); err != nil {
		return err.Error()
	}
	return ""
}

// Live names, for the collector, the objects that only memory refers to.
func (w *Workspace) Live(entry func(snapshot.Entry), block func(cas.Hash)) {
	if w.view != nil {
		w.view.fs.Live(entry, block)
	}
}

// Unsaved says how many bytes a mount that this process serves holds only in memory.
func (w *Workspace) Unsaved() (bytes int64, mounted bool) {
	if w.view == nil || !w.Attached() {
		return 0, false
	}
	return w.view.fs.Unsaved(), true
}

// Close frees what the workspace holds in this process.
func (w *Workspace) Close() {
	if w.view != nil {
		w.view.fs.Close()
	}
}
