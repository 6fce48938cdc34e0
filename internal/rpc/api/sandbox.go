package api

import (
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// Text is a string that may hold any bytes.
type Text = rawtext.Text

// Target chooses a sandbox: by name or id, or else the one that holds Cwd, or
// else the only one whose source does. Paths in a request are relative to Cwd when
// that is inside the sandbox or its source, and otherwise to the root.
type Target struct {
	Sandbox string `json:"sandbox,omitempty"`
	// Cwd is absolute, with symlinks resolved.
	Cwd Text `json:"cwd,omitempty"`
}

func (t *Target) target() *Target { return t }

// TargetOf returns the Target within the request that req points to, or nil.
func TargetOf(req any) *Target {
	if targeted, ok := req.(interface{ target() *Target }); ok {
		return targeted.target()
	}
	return nil
}

// Caller holds what the store's owner cannot know of the user who calls it.
type Caller struct {
	// Home is the user's home directory.
	Home Text `json:"home,omitempty"`
	// Config is the absolute path of the user's settings, which may be missing.
	Config Text `json:"config,omitempty"`
}

// Sandbox describes one sandbox.
type Sandbox struct {
	Name     string    `json:"name"`
	Source   Text      `json:"source"`
	Path     Text      `json:"path"`
	Strategy string    `json:"strategy"`
	Mounted  bool      `json:"mounted"`
	Type     string    `json:"type"`
	Created  time.Time `json:"created"`
	// ID serves in place of Name, and unlike that is never given to another sandbox.
	ID string `json:"id"`
	// ResourceID is the caller's name for the source.
	ResourceID string `json:"resource_id"`
	// Head is the number of the newest checkpoint.
	Head int `json:"head"`
	// Problem says why the sandbox could not be brought back or saved.
	Problem string `json:"problem,omitempty"`
}

// Status is a sandbox's present state.
type Status struct {
	Sandbox
	// Uncommitted sums up the changes since the base.
	Uncommitted Summary `json:"uncommitted"`
	// Unsaved says that there are changes since the newest checkpoint.
	Unsaved bool `json:"unsaved"`
	// SourceMoved says that the source has changes that update would bring in.
	SourceMoved bool `json:"source_moved"`
	// Conflicts lists the paths that an update left unresolved.
	Conflicts    []Text `json:"conflicts"`
	RunningSteps int    `json:"running_steps"`
	StoreBytes   int64  `json:"store_bytes"`
	// StoreOutdated says that "gc --upgrade" would move the store to a newer format.
	StoreOutdated bool `json:"store_outdated,omitempty"`
	// MaxSize, unless zero, is how many bytes the sandbox may add to the store.
	MaxSize int64 `json:"max_size,omitempty"`
	// Overlaps lists the project's other sandboxes that have changed the same files.
	Overlaps []Overlap `json:"overlaps,omitempty"`
	// HookFailures lists those of the last day, oldest first.
	HookFailures []HookFailure `json:"hook_failures,omitempty"`
	// Hooks has an entry for each agent whose hooks are known of in the project.
	Hooks []HookState `json:"hooks,omitempty"`
	// Watches says how changes are found in the source, and in the sandbox if that is a real directory.
	Watches []Watch `json:"watches,omitempty"`
}

// CreateRequest makes a sandbox. Source and Dir are absolute, or relative to Cwd.
type CreateRequest struct {
	Caller
	Execution
	Cwd        Text   `json:"cwd,omitempty"`
	Source     Text   `json:"source"`
	Dir        Text   `json:"dir,omitempty"`
	Name       string `json:"name,omitempty"`
	ResourceID string `json:"resource_id,omitempty"`
	Strategy   string `json:"strategy,omitempty"`
	Type       string `json:"type,omitempty"`
	Exclude    []Text `json:"exclude,omitempty"`
	MaxSize    int64  `json:"max_size,omitempty"`
	AllowOther bool   `json:"allow_other,omitempty"`
	Force      bool   `json:"force,omitempty"`
}

// MountRequest brings a sandbox back, at Dir or where it last was.
type MountRequest struct {
	Target
	Dir        Text `json:"dir,omitempty"`
	AllowOther bool `json:"allow_other,omitempty"`
	// MaxSize, if not zero, is a new allowance; a negative one lifts it.
	MaxSize int64 `json:"max_size,omitempty"`
}

// UnmountRequest unmounts a sandbox.
type UnmountRequest struct {
	Target
	// Force unmounts it even under a command that records no step.
	Force bool `json:"force,omitempty"`
}

// ForkRequest makes a sandbox from another's present state, or from At.
type ForkRequest struct {
	Target
	Name string `json:"name"`
	Dir  Text   `json:"dir,omitempty"`
	At   string `json:"at,omitempty"`
	// Copy makes the fork a plain directory, of the strategy copy_on_write. It is
	// for a caller in a mount namespace that new mounts do not reach.
	Copy bool `json:"copy,omitempty"`
}

// RemoveRequest removes a sandbox.
type RemoveRequest struct {
	Target
	Force bool `json:"force,omitempty"`
}

// FileRequest names one file, in the present state or, for reading, at Rev.
type FileRequest struct {
	Target
	Rev  string `json:"rev,omitempty"`
	Path Text   `json:"path"`
	// Qualified says that Path may be written REV:PATH. It is taken so if the
	// part before its first colon is a revision.
	Qualified bool `json:"qualified,omitempty"`
}

// ExportRequest asks for a whole state. Dir is unused for a tar stream.
type ExportRequest struct {
	Target
	Rev string `json:"rev"`
	Dir Text   `json:"dir,omitempty"`
}
