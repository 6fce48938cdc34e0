package engine

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// containersDir holds, for each sandbox that has containers, a file of boxes.
// They may hold secrets, so they stay out of the objects, which travel.
const (
	containersDir = "containers"
	docksFile     = "engines"
)

// box is a sandbox's hold on one container. Only a box makes snapfs touch a
// container: what a checkpoint names may come from a stranger.
type box struct {
	Endpoint container.Endpoint `json:"endpoint"`
	// ID is empty while the container is being made.
	ID       string             `json:"id"`
	Settings container.Settings `json:"settings"`
	// Borrowed marks the user's own container.
	Borrowed bool               `json:"borrowed,omitempty"`
	Project  *container.Project `json:"project,omitempty"`
	// First is the state at its first use here.
	First snapshot.Container `json:"first,omitzero"`

	// Commands run as User with Env. Workspace stands for the sandbox's Folder.
	User      string   `json:"user,omitempty"`
	Env       []string `json:"env,omitempty"`
	Workspace string   `json:"workspace,omitempty"`
	Folder    api.Text `json:"folder,omitempty"`
	// Bound is where the sandbox stood when it was bound into the container.
	Bound api.Text `json:"bound,omitempty"`
	// Copied is what the workspace and its copy last had in common.
	Copied snapshot.Entry `json:"copied,omitzero"`

	key string
	c   *container.Container
	// seesMount says that the container was started since the sandbox was mounted.
	seesMount bool
}

// fleet is a sandbox's boxes. They are values, changed by putting them back,
// which takes sandbox.op.
type fleet struct {
	mu    sync.Mutex
	byKey map[string]box
}

// boxFile is named so that a later sandbox of the same name has another.
func (s *sandbox) boxFile() string {
	return filepath.Join(s.e.dir, containersDir, fmt.Sprintf("%s.%d.json", s.name, s.now().Created.UnixNano()))
}

func readBoxes(file string) (map[string]box, error) {
	boxes := map[string]box{}
	err := readPrivate(file, &boxes)
	for key, b := range boxes {
		b.key = key
		boxes[key] = b
	}
	return boxes, err
}

// boxes returns the sandbox's boxes by key. The map is never changed.
func (s *sandbox) boxes() (map[string]box, error) {
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	if s.fleet.byKey == nil {
		boxes, err := readBoxes(s.boxFile())
		if err != nil {
			return nil, err
		}
		s.fleet.byKey = boxes
	}
	return s.fleet.byKey, nil
}

// usableBoxes lists those whose container was made, by key.
func (s *sandbox) usableBoxes() (list []box, err error) {
	boxes, err := s.boxes()
	for _, key := range slices.Sorted(maps.Keys(boxes)) {
		if boxes[key].ID != "" {
			list = append(list, boxes[key])
		}
	}
	return list, err
}

// putBox makes b the sandbox's, and saves it if it has changed.
func (s *sandbox) putBox(b *box) error {
	old, err := s.boxes()
	if err != nil {
		return err
	}
	if b.c != nil && b.c.ID() != "" {
		b.ID, b.Settings = b.c.ID(), b.c.Settings
	}
	boxes := maps.Clone(old)
	boxes[b.key] = *b
	// The disk comes first, so that after a failure the next call sees a change too.
	if err := s.saveBoxes(old, boxes); err != nil {
		return err
	}
	s.fleet.mu.Lock()
	defer s.fleet.mu.Unlock()
	s.fleet.byKey = boxes
	return nil
}

func (s *sandbox) saveBoxes(old, boxes map[string]box) error {
	before, err := json.Marshal(old)
	after, failure := json.Marshal(boxes)
	if err := errors.Join(err, failure); err != nil || string(before) == string(after) {
		return err
	}
	// Its trees must be on the disk before their names are.
	if err := s.e.store.Sync(); err != nil {
		return err
	}
	return writePrivate(s.boxFile(), after)
}

// boxTrees lists the trees that only the sandbox's boxes keep.
func (s *sandbox) boxTrees() (trees []snapshot.Entry, err error) {
	boxes, err := s.boxes()
	for _, b := range boxes {
		trees = append(append(trees, b.Copied), snapshot.ContainerTrees([]snapshot.Container{b.First})...)
		if b.c != nil {
			trees = append(trees, b.c.Live()...)
		}
	}
	return slices.DeleteFunc(trees, func(e snapshot.Entry) bool { return !e.Exists() }), err
}
