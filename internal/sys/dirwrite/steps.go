package dirwrite

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/snapshot"
)

// directory is an existing directory that the change goes through.
type directory struct {
	path     string
	from, to snapshot.Entry // to is no directory if this one is to go
	depth    int
	// home takes what is moved aside here: it is the nearest directory that stays.
	home *directory
	// replaced says that it, or one above it, makes way for a file.
	replaced bool
	// adopted says that the plan adds it, and Resume found it there.
	adopted bool
	// lastRank is that of the last step that must be taken before it can go.
	lastRank int

	// managed says that its mode is ours to set: in the end to newPerm, or
	// after a rollback to oldPerm.
	managed          bool
	oldPerm, newPerm uint32
	dirty            bool // it has changed since it was last synced
}

type action int

const (
	put       action = iota // add or replace a file, or add a whole directory
	remove                  // anything but a directory
	removeDir               // which earlier steps have emptied
	adjust                  // the mode or time of a file, in place
	adjustDir               // the mode or extended attributes of a directory
)

// step is a change to one path.
type step struct {
	action   action
	rank     int
	dir      *directory // that holds the path, or for a directory's own step itself
	path     string
	from, to snapshot.Entry

	staged bool       // something may lie under its staged name
	aside  *directory // where the old file lies under its other hidden name
}

// Steps go by rank, so that a git directory is sound at every moment: an object
// is there for as long as a ref may need it, and a ref that moves between its
// own file and packed-refs is never in neither. Other names are freed before
// new ones are taken, which may differ from them in letter case alone. As in
// git, the working files change first, then the index and the refs, and HEAD last.
const (
	rankAddObject = iota
	rankRemove
	rankChange
	rankChangeGit
	rankChangeHead
	rankRemoveRef
	rankRemoveObject
)

func (s *step) ranked() int {
	path := "/" + s.path + "/"
	object := strings.Contains(path, "/objects/")
	ref := strings.Contains(path, "/refs/") || strings.Contains(path, "/reftable/") || strings.HasSuffix(path, "/packed-refs/")
	switch removal := s.action == remove || s.action == removeDir; {
	case s.action == adjustDir || object && s.action == put && !s.from.IsDir() && !ref:
		return rankAddObject
	case !removal && !s.inGitDir():
		return rankChange
	case !removal && strings.HasSuffix(path, "/HEAD/") && !ref && !strings.Contains(path, "/logs/"):
		return rankChangeHead
	case !removal:
		return rankChangeGit
	case s.dir.replaced || !object && !ref:
		return rankRemove
	case object:
		return rankRemoveObject
	}
	return rankRemoveRef
}

func (s *step) inGitDir() bool {
	gitDir, _ := gitpath.Split(s.path)
	return gitDir != ""
}

// addsObject reports whether the step adds to the objects of a git directory.
func (s *step) addsObject() bool {
	return s.rank == rankAddObject && s.action == put && !s.from.Exists() && s.inGitDir() && !strings.Contains(s.path, "/objects/info")
}

func (a *applier) add(action action, d *directory, path string, from, to *snapshot.Entry) {
	s := &step{action: action, dir: d, path: path, from: *from, to: *to}
	s.rank = s.ranked()
	if action == removeDir {
		s.rank = max(s.rank, d.lastRank)
	}
	d.lastRank = max(d.lastRank, s.rank)
	a.steps = append(a.steps, s)
}
