package engine

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/notes"
	"github.com/snapfs-go/snapfs/internal/engine/realdir"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// mountsDir, in the store, holds the default places of sandboxes.
const mountsDir = "mnt"

// registry knows a store's sandboxes by name and by place.
type registry struct {
	store   string
	current *notes.Current

	mu     sync.Mutex // guards the fields below
	byName map[string]*sandbox
	// reserved keeps names and places for sandboxes that are being made or moved.
	reserved map[*reservation]struct{}
}

type reservation struct{ name, path string }

func newRegistry(store string) *registry {
	return &registry{store: store, current: notes.NewCurrent(store), byName: map[string]*sandbox{}, reserved: map[*reservation]struct{}{}}
}

func (r *registry) add(s *sandbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.byName[s.name] = s
}

func (r *registry) remove(s *sandbox) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.byName, s.name)
}

// all lists the sandboxes by name. It leaves out trials, which users neither see nor choose among.
func (r *registry) all() []*sandbox {
	return slices.DeleteFunc(r.withTrials(), func(s *sandbox) bool { return s.rec.State().Trial })
}

// withTrials is all, for callers that look after mounts, files and stored objects.
func (r *registry) withTrials() []*sandbox {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(maps.Values(r.byName), func(a, b *sandbox) int { return strings.Compare(a.name, b.name) })
}

// errNoneHere marks the failure to find a sandbox by working directory.
var errNoneHere = errors.New("no sandbox holds this directory")

// choose finds the sandbox that a call means: the one that it names, else the
// innermost that holds its working directory, else the only one whose source does.
// Of several that fit equally, it takes their project's current one.
func (r *registry) choose(t api.Target) (*sandbox, error) {
	if t.Sandbox != "" {
		return r.named(t.Sandbox)
	}
	var holding, ofSource []*sandbox
	for _, s := range r.all() {
		path := s.rec.Path()
		switch {
		case s.forAgent(): // It never takes the place of one that the user made.
		case !abspath.Within(string(t.Cwd), path):
			if abspath.Within(string(t.Cwd), s.rec.Source()) && !s.isWorktree() {
				ofSource = append(ofSource, s)
			}
		case len(holding) == 0 || len(path) > len(holding[0].rec.Path()):
			holding = []*sandbox{s}
		case path == holding[0].rec.Path():
			holding = append(holding, s)
		}
	}
	if len(holding) == 0 {
		holding = ofSource
	}
	switch len(holding) {
	case 0:
		if s := r.standingAt(string(t.Cwd)); s != nil {
			return s, nil
		}
		if kept := r.worktreesAt(string(t.Cwd)); len(kept) > 0 {
			return nil, api.Errorf(api.ErrNotFound, "%w\nName one of its worktrees with -s NAME:%s", errNoneHere, phrase.List(kept))
		}
		return nil, api.Errorf(api.ErrNotFound,
			"%w\nName one with -s NAME (\"snapfs ls\" lists them), or make one with \"snapfs mount DIR\".", errNoneHere)
	case 1:
		return holding[0], nil
	}
	if s, err := r.currentOf(holding); s != nil || err != nil {
		return s, err
	}
	lines := make([]string, len(holding))
	for i, s := range holding {
		lines[i] = s.name + "  " + phrase.Quote(s.rec.Path())
	}
	return nil, api.Errorf(api.ErrAmbiguous, "%d sandboxes belong to this directory%s\n"+
		"Choose one with -s NAME or SNAPFS_SANDBOX, or from now on with \"snapfs use NAME\".", len(holding), phrase.List(lines))
}

// currentOf returns the candidate that is its project's current sandbox, or nil. If
// projects lie in one another, it is that of the innermost.
func (r *registry) currentOf(candidates []*sandbox) (found *sandbox, err error) {
	ids, err := r.current.IDs()
	for _, s := range candidates {
		if slices.Contains(ids, s.rec.ID()) && (found == nil || len(s.rec.Source()) > len(found.rec.Source())) {
			found = s
		}
	}
	return found, err
}

// named finds a sandbox by its name or its id.
func (r *registry) named(nameOrID string) (*sandbox, error) {
	name, _, isID := strings.Cut(nameOrID, record.IDMark)
	r.mu.Lock()
	s := r.byName[name]
	r.mu.Unlock()
	if s == nil || isID && s.rec.ID() != nameOrID {
		return nil, api.Errorf(api.ErrNotFound, "there is no sandbox named %s\n\"snapfs ls\" lists them.", phrase.Quote(nameOrID))
	}
	return s, nil
}

// standingAt returns the innermost sandbox whose own directory holds dir, or nil.
// One that the user made comes before an agent's.
func (r *registry) standingAt(dir string) (found *sandbox) {
	for _, s := range r.all() {
		path := s.rec.Path()
		if !abspath.Within(dir, path) {
			continue
		}
		if found == nil || len(path) > len(found.rec.Path()) || path == found.rec.Path() && found.forAgent() {
			found = s
		}
	}
	return found
}

// reserveNew keeps a name and a path for a new sandbox, until release is called.
// Without a name it takes a free one after stem. If the sandbox needs a place and
// has no path, it takes the default place.
func (r *registry) reserveNew(wanted reservation, stem string, needsPlace bool) (got reservation, release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	got = wanted
	if got.name == "" {
		got.name = stem
		for n := 2; r.nameTaken(got.name); n++ {
			got.name = stem + "-" + strconv.Itoa(n)
		}
	} else if err := names.Check("sandbox", got.name); err != nil {
		return got, nil, err
	} else if r.nameTaken(got.name) {
		return got, nil, api.Errorf(api.ErrExists, "a sandbox named %s exists\n"+
			"Choose another name, bring it back with \"snapfs mount -s %[1]s\", or remove it with \"snapfs rm -s %[1]s\".", got.name)
	}
	if needsPlace && got.path == "" {
		got.path = r.defaultPlace(got.name)
	}
	release, err = r.reserveLocked(got)
	return got, release, err
}

// reservePath keeps another directory for an existing sandbox.
func (r *registry) reservePath(name, path string) (release func(), err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserveLocked(reservation{name, path})
}

func (r *registry) reserveLocked(wanted reservation) (release func(), err error) {
	for _, other := range r.placesLocked() {
		if other.name != wanted.name && realdir.Overlap(other.path, wanted.path) {
			return nil, api.Errorf(api.ErrExists, "%s overlaps %s, the place of the sandbox %s\nChoose another directory.",
				phrase.Quote(wanted.path), phrase.Quote(other.path), other.name)
		}
	}
	r.reserved[&wanted] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.reserved, &wanted)
	}, nil
}

func (r *registry) nameTaken(name string) bool {
	for other := range r.reserved {
		if other.name == name {
			return true
		}
	}
	return r.byName[name] != nil
}

// places lists the directories that belong to sandboxes, mounted or not.
func (r *registry) places() (paths []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, place := range r.placesLocked() {
		paths = append(paths, place.path)
	}
	return paths
}

func (r *registry) placesLocked() (places []reservation) {
	for other := range r.reserved {
		places = append(places, *other)
	}
	for _, s := range r.byName {
		if !s.rec.InPlace() {
			places = append(places, reservation{s.name, s.rec.Path()})
		}
	}
	return slices.DeleteFunc(places, func(place reservation) bool { return place.path == "" })
}

// defaultPlace returns a place in the store for a sandbox. It passes over those
// in which files were left behind.
func (r *registry) defaultPlace(name string) string {
	first := filepath.Join(r.store, mountsDir, name)
	path := first
	for n := 2; len(realdir.Names(record.Place{Path: api.Text(path)})) > 0; n++ {
		path = first + record.IDMark + strconv.Itoa(n)
	}
	return path
}
