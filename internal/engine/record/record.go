// Package record holds the stored record of a sandbox, and the only code that
// publishes it.
//
// One ref names a sandbox's record, so its settings, its history and its working
// tree always change together. docs/format.md describes the JSON, whose keys
// never change.
package record

import (
	"slices"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/run/routing"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// EmptyTree is a directory with nothing in it.
var EmptyTree = snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}

// State is a record with its newest checkpoint decoded. One that has been
// published is never changed, so it can be read without a lock.
type State struct {
	Record
	// Head is nil only for a sandbox whose record cannot be read.
	Head *snapshot.Checkpoint
	// LaterTags is not stored with the record, but by package notes.
	LaterTags []LaterTag
}

// LaterTag is a tag that was given after its checkpoint was made.
type LaterTag struct {
	Name       string
	Checkpoint *snapshot.Checkpoint
	// Whole says that the store has the contents of the checkpoint's files, which the
	// collector must then keep. It is false if the first release has freed some.
	Whole bool
}

// Record is all that is stored of a sandbox.
type Record struct {
	Setup
	Place
	// Store is the store in which the record was written.
	Store Home `json:"store,omitzero"`
	// CopiedFrom is set if this store is only a copy, and the sandbox's files belong
	// to the store at that path. The history can be read, and nothing else.
	CopiedFrom api.Text  `json:"copied_from,omitempty"`
	Created    time.Time `json:"created"`
	// Incomplete says that the sandbox is half made or half removed. It is never
	// used, since its missing files would look like deletions.
	Incomplete bool `json:"doomed,omitempty"`
	// Trial marks a throw-away fork, which does not outlive the owner that made it.
	Trial bool `json:"trial,omitempty"`
	// Ref is the strategy's own record, if the strategy keeps the sandbox's state.
	Ref *strategy.SandboxRef `json:"ref,omitempty"`
	// Mounted says that the sandbox is to be mounted again after a crash.
	Mounted bool     `json:"mounted,omitempty"`
	HeadID  cas.Hash `json:"head"`
	// Work is the working tree as last saved.
	Work snapshot.Entry `json:"work"`
	// LastIno is the highest inode number that was given out.
	LastIno uint64 `json:"last_ino"`
	// PrunedBefore is the number of the first checkpoint that keeps the contents of
	// its files whether it is tagged or not. It never passes the head.
	PrunedBefore int `json:"given_up,omitempty"`
	// LossAccepted says that a repair could not bring back objects that the sandbox
	// needs. Until it is set, a missing object stops the collector.
	LossAccepted bool `json:"maimed,omitempty"`
	// Added is at least the number of bytes that count against MaxSize.
	Added   int64    `json:"added,omitempty"`
	Landing *Landing `json:"landing,omitempty"`
	Pulled  Pulled   `json:"pulled,omitzero"`
	// Branches lists, oldest first, the last times that its work was put on a git branch.
	Branches []Branch `json:"branches,omitempty"`
}

// Setup is how a sandbox was asked for. A fork inherits it.
type Setup struct {
	Source     api.Text `json:"source"`
	Strategy   string   `json:"strategy"`
	Type       string   `json:"type"`
	ResourceID string   `json:"resource_id"`
	// Settings is the file of the user's settings with which it was made, if that is known.
	Settings api.Text `json:"settings,omitempty"`
	// Plugin says how to start the strategy, if it came from the user's settings.
	Plugin *settings.Custom `json:"plugin,omitempty"`
	Filter
	// OwnGit says that the sandbox's git directories are its own, as package gitview
	// makes them. Otherwise they are plain copies of the source's files.
	OwnGit     bool      `json:"own_git,omitempty"`
	MaxSize    int64     `json:"max_size,omitempty"`
	AllowOther bool      `json:"allow_other,omitempty"`
	Execution  Execution `json:"execution,omitzero"`
	// FromRemote says that some of the history, the base included, came with a pull.
	FromRemote bool `json:"travelled,omitempty"`
	// RemoteUsers lists the ids that the sandbox's users have on other machines.
	RemoteUsers []uint32 `json:"strangers,omitempty"`
}

// IsContainer reports whether the source is a container, and not a directory.
func (s Setup) IsContainer() bool {
	return strings.HasPrefix(string(s.Source), string(routing.Container)+":")
}

// Filter says what the imports of a sandbox and of its source leave out.
type Filter struct {
	// Exclude holds patterns in the syntax of gitignore.
	Exclude []api.Text `json:"exclude,omitempty"`
}

// IgnoredDirsMark stands among a filter's patterns to leave out the directories that git
// ignores at the time of each import. To gitignore's syntax it is a comment.
const IgnoredDirsMark api.Text = "#ignored directories"

// SkipsIgnoredDirs reports whether the patterns include [IgnoredDirsMark].
func (f Filter) SkipsIgnoredDirs() bool { return slices.Contains(f.Exclude, IgnoredDirsMark) }

// Execution is a sandbox's own setting of where its commands run.
type Execution struct {
	In       string `json:"in,omitempty"`
	Priority string `json:"priority,omitempty"`
	Network  string `json:"network,omitempty"`
}

// Place is the directory in which a sandbox stands, or on which it is mounted.
type Place struct {
	Path api.Text `json:"path"`
	// Made says that snapfs made the directory, and so removes it.
	Made  bool  `json:"made,omitempty"`
	DirID DirID `json:"dir_id,omitempty"`
}

// DirID tells a directory from every other, even from one that later takes its
// path. A rename or a reboot keeps it, and a copy gets another. It is empty
// where the filesystem cannot tell, and then proves nothing.
type DirID string

// Home is the directory of a store.
type Home struct {
	Path api.Text `json:"path"`
	ID   DirID    `json:"id,omitempty"`
}

// Landing is a change to a real directory that has begun. It is in the record
// from before the first file is touched until the last is in place, so that it
// can be completed after a crash.
type Landing struct {
	ID   string         `json:"id"`
	Dir  api.Text       `json:"dir"`
	From snapshot.Entry `json:"from"`
	To   snapshot.Entry `json:"to"`
	// GitDir is the real directory that the trees hold as .git, if that lies outside Dir.
	GitDir api.Text `json:"git_dir,omitempty"`
	// Imported is when From was read.
	Imported time.Time `json:"imported,omitzero"`
	// Exact says that times count as changes too.
	Exact bool `json:"exact,omitempty"`
	// Head is the sandbox's newest checkpoint once the landing is done.
	Head cas.Hash `json:"head"`
}

// Plan is the change that the landing makes.
func (l *Landing) Plan() changeset.Plan {
	return changeset.Plan{
		ID: l.ID, Dir: string(l.Dir), GitDir: string(l.GitDir), From: l.From, To: l.To, Imported: l.Imported, Exact: l.Exact,
	}
}

// Pulled says which checkpoints were made in another store. The sources and
// containers that those mention are another machine's.
type Pulled struct {
	// Ranges holds the first and last numbers of each run of them.
	Ranges [][2]int `json:"ranges,omitempty"`
	// Rebased is the checkpoint that the last pull added to take another machine's
	// commits out of the base. Since is the last checkpoint before those commits.
	Rebased cas.Hash `json:"rebased,omitzero"`
	Since   int      `json:"since,omitempty"`
}

// With returns p with the checkpoints from first to last added.
func (p Pulled) With(first, last int) Pulled {
	p.Ranges = slices.Clone(p.Ranges)
	if n := len(p.Ranges); n > 0 && first <= p.Ranges[n-1][1]+1 {
		p.Ranges[n-1][1] = last
	} else {
		p.Ranges = append(p.Ranges, [2]int{first, last})
	}
	return p
}

// Has reports whether the checkpoint of that number was pulled.
func (p Pulled) Has(number int) bool {
	return slices.ContainsFunc(p.Ranges, func(r [2]int) bool { return r[0] <= number && number <= r[1] })
}

// KeepsContents reports whether the collector must keep the contents of c's
// files. Of a pruned checkpoint it keeps only the directories, so that the
// checkpoint's changes can still be listed.
func KeepsContents(c *snapshot.Checkpoint, prunedBefore int) bool {
	return c.Number >= prunedBefore || len(c.Tags) > 0
}

// IsPruned reports whether the contents of c's files may be gone. They are not
// if the head has all the same trees, as it has for the checkpoint of its base.
func (st *State) IsPruned(c *snapshot.Checkpoint) bool {
	if KeepsContents(c, st.PrunedBefore) {
		return false
	}
	if slices.ContainsFunc(st.LaterTags, func(t LaterTag) bool { return t.Whole && t.Checkpoint.ID == c.ID }) {
		return false
	}
	kept := st.Head.Trees()
	return slices.ContainsFunc(c.Trees(), func(tree snapshot.Entry) bool { return !slices.Contains(kept, tree) })
}
