package api

import "unicode/utf8"

// The places in which a change can lie.
const (
	InWorkspace = "workspace"
	InContainer = "container"
)

// Reverted is the status of a statement that a restore took back.
const Reverted = "reverted"

// Change is one changed path.
type Change struct {
	// Status is added, modified, deleted, renamed or type_changed, or for a
	// statement executed or reverted.
	Status   string `json:"status"`
	Path     string `json:"path"`
	OldPath  string `json:"old_path"`
	Location string `json:"location"`
	Ignored  bool   `json:"ignored"`
	// PathBase64 and OldPathBase64 hold the bytes of a path that is not UTF-8.
	PathBase64    []byte `json:"path_base64,omitempty"`
	OldPathBase64 []byte `json:"old_path_base64,omitempty"`
	// Folded says, in an outcome, that a fold counts the change.
	Folded bool `json:"folded,omitempty"`
	// Directory says that the path is, or was, a directory.
	Directory bool `json:"directory,omitempty"`
	// Statement and Rows, the number that it affected, are there for a database.
	Statement string `json:"statement,omitempty"`
	Rows      *int64 `json:"rows,omitempty"`
	// Lines is there if it was asked for.
	Lines *Lines `json:"lines,omitempty"`
	// Sides is there if it was asked for.
	Sides *Sides `json:"sides,omitempty"`
	// Hunks is too. A change in a git directory or in a container has them only
	// for people, and without ids.
	Hunks []Hunk `json:"hunks,omitempty"`
}

// SetPaths sets both paths so that they survive JSON.
func (c *Change) SetPaths(path, oldPath string) {
	c.Path, c.OldPath = path, oldPath
	if !utf8.ValidString(path) {
		c.PathBase64 = []byte(path)
	}
	if !utf8.ValidString(oldPath) {
		c.OldPathBase64 = []byte(oldPath)
	}
}

// Paths returns both paths, byte for byte.
func (c *Change) Paths() (path, oldPath string) {
	path, oldPath = c.Path, c.OldPath
	if c.PathBase64 != nil {
		path = string(c.PathBase64)
	}
	if c.OldPathBase64 != nil {
		oldPath = string(c.OldPathBase64)
	}
	return path, oldPath
}

// Lines measures a change.
type Lines struct {
	Added    int   `json:"added"`
	Deleted  int   `json:"deleted"`
	Binary   bool  `json:"binary"`
	OldBytes int64 `json:"old_bytes"`
	NewBytes int64 `json:"new_bytes"`
}

// Counts counts changes. A change of type counts as modified.
type Counts struct {
	Added    int `json:"added"`
	Modified int `json:"modified"`
	Deleted  int `json:"deleted"`
	Renamed  int `json:"renamed"`
}

// Total is the sum of the counts.
func (c Counts) Total() int { return c.Added + c.Modified + c.Deleted + c.Renamed }

// Fold stands for many changes that a person rarely wants to read.
type Fold struct {
	// Path is a git directory or an ignored one, or "" for other ignored files.
	Path Text `json:"path"`
	Git  bool `json:"git"`
	Counts
	// Events says what happened in a git directory, unless that cannot be read.
	Events []GitEvent `json:"events,omitempty"`
}

// Summary tells of changes in a line or a few.
type Summary struct {
	// Counts leaves out what is folded.
	Counts
	// Sample holds the first few of those changes, deletions foremost.
	Sample []Change `json:"sample,omitempty"`
	Folds  []Fold   `json:"folds,omitempty"`
}

// Listing says how changes are to be listed.
type Listing struct {
	Paths []Text `json:"paths,omitempty"`
	// Fold folds git's directories and ignored paths.
	Fold bool `json:"fold,omitempty"`
	// Lines counts the lines of each change.
	Lines bool `json:"lines,omitempty"`
	// Globs keeps only the paths that match, as patterns in a .gitignore at the root do.
	Globs []Text `json:"globs,omitempty"`
	// Hunks gives each change its hunks, or in a patch each hunk its id.
	Hunks bool `json:"hunks,omitempty"`
	// Context is how many unchanged lines are shown around a change; by default 3.
	Context *int `json:"context,omitempty"`
	// IgnoreSpace takes lines that differ only in white space for equal.
	IgnoreSpace bool `json:"ignore_space,omitempty"`
	// Sides describes each path before and after, with each content of at most
	// MaxContent bytes.
	Sides      bool  `json:"sides,omitempty"`
	MaxContent int64 `json:"max_content,omitempty"`
}

// DiffRequest compares From (by default the base) with To (by default the
// present state), or lists the changes of the checkpoint Of.
type DiffRequest struct {
	Target
	Listing
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	Of   string `json:"of,omitempty"`
	// Turn, in their place, chooses the changes of a turn: a number, or "last".
	Turn string `json:"turn,omitempty"`
	// Against, in their place, compares that sandbox's present state with this one's.
	Against string `json:"against,omitempty"`
	// Plan, in their place, is the token of a commit's preview. It compares the source
	// with the merged result, or shows what a branch gains.
	Plan string `json:"plan,omitempty"`
	// ForPeople leaves binary payloads out of a patch, and out of hunks.
	ForPeople bool `json:"for_people,omitempty"`
}

// Diff lists changes. For a patch it holds only the folds.
type Diff struct {
	Changes []Change `json:"changes"`
	Folds   []Fold   `json:"folds,omitempty"`
}
