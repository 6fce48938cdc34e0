package engine

import (
	"path/filepath"
	"strconv"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// claim holds a name and a directory for a sandbox that is being made or moved.
type claim struct {
	name, path string
}

// claimNew reserves a new sandbox's name and directory. Without a name it
// takes a free one after stem. If it is to be placed, but has no directory, it
// takes the default place.
func (e *Engine) claimNew(name, stem, path string, placed bool) (*claim, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if name == "" {
		name = stem
		for n := 2; e.nameTaken(name); n++ {
			name = stem + "-" + strconv.Itoa(n)
		}
	} else if err := names.Check("sandbox", name); err != nil {
		return nil, err
	} else if e.nameTaken(name) {
		return nil, api.Errorf(api.ErrExists,
			"a sandbox named %s exists\nChoose another name, bring it back with \"snapfs mount -s %[1]s\", or remove it with \"snapfs rm -s %[1]s\".", name)
	}
	if placed && path == "" {
		path = e.defaultPlace(name)
	}
	return e.claimLocked(name, path)
}

// claimPath reserves another directory for an existing sandbox.
func (e *Engine) claimPath(name, path string) (*claim, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.claimLocked(name, path)
}

func (e *Engine) nameTaken(name string) bool {
	for c := range e.claims {
		if c.name == name {
			return true
		}
	}
	return e.sandboxes[name] != nil
}

func (e *Engine) claimLocked(name, path string) (*claim, error) {
	for _, other := range e.placesLocked() {
		if path != "" && other.path != "" && other.name != name && overlap(other.path, path) {
			return nil, api.Errorf(api.ErrExists, "%s overlaps %s, the place of the sandbox %s\nChoose another directory.",
				phrase.Quote(path), phrase.Quote(other.path), other.name)
		}
	}
	c := &claim{name, path}
	e.claims[c] = struct{}{}
	return c, nil
}

func (e *Engine) release(c *claim) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.claims, c)
}

// placesLocked lists the directories that belong to sandboxes, mounted or not.
func (e *Engine) placesLocked() (places []claim) {
	for c := range e.claims {
		places = append(places, *c)
	}
	for _, s := range e.sandboxes {
		if !s.inPlace() && s.path() != "" {
			places = append(places, claim{s.name, s.path()})
		}
	}
	return places
}

// wantedDir resolves the directory that a user chose for a sandbox of source.
// It is "" if they chose none.
func (e *Engine) wantedDir(cwd, dir api.Text, source string) (string, error) {
	if dir == "" {
		return "", nil
	}
	path, _, err := e.hostPath(cwd, dir)
	if err != nil {
		return "", err
	}
	if abspath.Within(source, path) {
		return "", api.Errorf(api.ErrInvalid,
			"a sandbox at %s would hide its own source\nChoose another directory; \"snapfs run\" shows a command the sandbox at the source's path.",
			phrase.Quote(path))
	}
	if rel, ok := abspath.Below(e.dir, path); ok && filepath.Dir(rel) != mountsDir {
		return "", api.Errorf(api.ErrInvalid, "%s lies in the store\nChoose another directory, or none.", phrase.Quote(path))
	}
	return path, nil
}

// defaultPlace returns a place in the store for a sandbox. It passes over those
// in which files were left behind.
func (e *Engine) defaultPlace(name string) string {
	first := filepath.Join(e.dir, mountsDir, name)
	path := first
	for n := 2; len(place{Path: api.Text(path)}.Names()) > 0; n++ {
		path = first + idMark + strconv.Itoa(n)
	}
	return path
}
