package containers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/containers/devcontainer"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// Workspace is the sandbox's own files. Package workspace documents the methods.
type Workspace interface {
	Present(context.Context) (snapshot.Entry, error)
	Save(context.Context) (snapshot.Entry, error)
	Checkpoint(context.Context, snapshot.Kind, func(*snapshot.Checkpoint)) (*snapshot.Checkpoint, error)
	WithUnsaved(context.Context, *snapshot.Checkpoint, snapshot.Entry, string) (*snapshot.Checkpoint, error)
	Replace(ctx context.Context, plan func(present snapshot.Entry) (record.Transition, error)) error
	Mount(ctx context.Context, path string) error
	Attached() bool
	IsMount() bool
	OnSwap(func(before, after snapshot.Entry))
}

// Sandbox is what a Set needs from the rest of its sandbox.
type Sandbox struct {
	// Unreadable is why the sandbox's record could not be loaded, if it could not.
	Unreadable error
	// Lock and Unlock keep other calls on the sandbox out.
	Lock   func(context.Context) error
	Unlock func()
	// Follow resolves the symlinks of a path in a tree of the sandbox.
	Follow       func(tree snapshot.Entry, path string) (string, error)
	ImportSource func(context.Context) (snapshot.Entry, error)
	// StepRunsIn reports whether an open step uses the container of that key.
	StepRunsIn func(key string) bool
	// Unmount ends a mount that the Set has asked for, and reports its own failures.
	Unmount func(context.Context)
}

// Set is the containers of one sandbox, each under the key of its environment.
// Unless a method says otherwise, its caller holds the sandbox's lock.
type Set struct {
	engines *Engines
	rec     *record.Handle
	ws      Workspace
	sandbox Sandbox

	// mu guards byKey, which is nil until the file has been read. The map is
	// replaced and never changed, so those who have got it need no lock.
	mu    sync.Mutex
	byKey map[string]instance
}

// instance is a container that a sandbox uses. Only an instance makes snapfs touch
// a container, because what a checkpoint names may have come from a stranger.
// Callers work on a copy, and their changes count once they have called save.
type instance struct {
	Endpoint container.Endpoint `json:"endpoint"`
	// ID is empty while the container is being made.
	ID       string             `json:"id"`
	Settings container.Settings `json:"settings"`
	// Borrowed marks the user's own container, which snapfs never removes.
	Borrowed bool               `json:"borrowed,omitempty"`
	Project  *container.Project `json:"project,omitempty"`
	// First is the container's state when this sandbox first used it.
	First snapshot.Container `json:"first,omitzero"`

	// Commands run as User with Env. Workspace is the container's path of the sandbox's Folder.
	User      string   `json:"user,omitempty"`
	Env       []string `json:"env,omitempty"`
	Workspace string   `json:"workspace,omitempty"`
	Folder    api.Text `json:"folder,omitempty"`
	// Bound is the sandbox's path on the host, if that is bound into the container.
	// If Staged, it is the link in the stage.
	Bound  api.Text `json:"bound,omitempty"`
	Staged bool     `json:"staged,omitempty"`
	// Copied is the tree that the workspace and its copy in the container last had in common.
	Copied snapshot.Entry `json:"copied,omitzero"`

	// The rest of what is stored is a devcontainer's.
	Lifecycle *devcontainer.Lifecycle `json:"lifecycle,omitempty"`
	// OwnFiles are the paths that decide what its start does on the host.
	OwnFiles []api.Text `json:"own_files,omitempty"`
	// StartedAt is the start of the main container for which the hooks have run.
	StartedAt string `json:"started_at,omitempty"`
	// Waiting has the ids of the services that are stopped, and are to run again.
	Waiting []string `json:"waiting,omitempty"`
	// Anchored says that the main container has anchors, and BoundFiles lists those of any service that are files.
	Anchored   bool       `json:"anchored,omitempty"`
	BoundFiles []api.Text `json:"bound_files,omitempty"`

	set *Set
	key string
	// engine is nil until it has been reached, and c until connect has found the container.
	engine *container.Engine
	c      *container.Container
	// seesMount says that no container of the instance runs with an earlier mount of the sandbox.
	seesMount bool
	// anchors is nil until all of a devcontainer's containers have been started.
	anchors *anchors
	// initialized says that initializeCommand has run for the coming start.
	initialized bool
	// asked is what the last command asked for, and probed is startupFiles at the last probe.
	asked  api.Execution
	probed string
}

// NewSet returns the containers of a sandbox. It reads nothing yet.
func (e *Engines) NewSet(rec *record.Handle, ws Workspace, sandbox Sandbox) *Set {
	s := &Set{engines: e, rec: rec, ws: ws, sandbox: sandbox}
	ws.OnSwap(s.noteSwap)
	return s
}

// file is where the instances are stored. A later sandbox of the same name has another.
func (s *Set) file() string {
	return s.engines.path(fmt.Sprintf("%s.%d.json", s.rec.Name, s.rec.State().Created.UnixNano()))
}

// instances returns the instances by key. The caller must not change the map.
func (s *Set) instances() (map[string]instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey != nil {
		return s.byKey, nil
	}
	all := map[string]instance{}
	if err := readPrivate(s.file(), &all); err != nil {
		return nil, err
	}
	for key, in := range all {
		in.set, in.key = s, key
		all[key] = in
	}
	s.byKey = all
	return all, nil
}

// made lists, in the order of their keys, the instances whose container was made.
func (s *Set) made() (list []instance, err error) {
	all, err := s.instances()
	for _, key := range slices.Sorted(maps.Keys(all)) {
		if all[key].ID != "" {
			list = append(list, all[key])
		}
	}
	return list, err
}

// save puts the instance into its set, and durably into the set's file if that changes.
func (in *instance) save() error {
	s := in.set
	old, err := s.instances()
	if err != nil {
		return err
	}
	if in.c != nil && in.c.ID() != "" {
		in.ID, in.Settings = in.c.ID(), in.c.Settings
	}
	all := maps.Clone(old)
	all[in.key] = *in
	before, errBefore := json.Marshal(old)
	after, errAfter := json.Marshal(all)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	// The file is written before the map is replaced, so that the next call tries again after a failure.
	if !bytes.Equal(before, after) {
		// The trees must be on the disk before the file that names them.
		if err := s.rec.Store.Sync(); err != nil {
			return err
		}
		if err := writePrivate(s.file(), after); err != nil {
			return err
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey = all
	return nil
}

// Trees lists the trees that the containers need besides those in checkpoints. It needs no lock.
func (s *Set) Trees() (trees []snapshot.Entry, err error) {
	all, err := s.instances()
	for _, in := range all {
		trees = append(trees, in.Copied)
		trees = append(trees, snapshot.ContainerTrees([]snapshot.Container{in.First})...)
		if in.c != nil {
			trees = append(trees, in.c.Live()...)
		}
	}
	return slices.DeleteFunc(trees, func(e snapshot.Entry) bool { return !e.Exists() }), err
}

// Disown forgets the containers, which in a copy of a store belong to the
// original. The copy makes its own from the checkpoints. It needs no lock.
func (s *Set) Disown() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byKey = map[string]instance{}
	if err := os.Remove(s.file()); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
