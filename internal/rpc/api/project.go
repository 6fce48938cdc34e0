package api

// Calls on a project, that is, on the sandboxes of one source.
const (
	// CallProject lists by name the sandboxes of the project of the one that is named,
	// or else of the project that holds Cwd. Several candidates are no error here.
	CallProject Call[Target, []ProjectSandbox] = "project"
	// CallUse returns the project's current sandbox, or nil if it has none.
	CallUse Call[UseRequest, *Sandbox] = "use"
)

// ProjectSandbox is a sandbox as it stands beside the others of its project.
type ProjectSandbox struct {
	Sandbox
	// Current says that it is the one that "snapfs use" chose.
	Current bool `json:"current"`
	// Parent names the sandbox that it was forked from, which may be gone.
	Parent string `json:"parent"`
	// Files counts its uncommitted changes, without git's own and ignored files.
	Files        int `json:"files"`
	LinesAdded   int `json:"lines_added"`
	LinesDeleted int `json:"lines_deleted"`
	// LastStep is nil if it has no step.
	LastStep *Checkpoint `json:"last_step"`
	Overlaps []Overlap   `json:"overlaps"`
}

// Overlap lists the files that another sandbox of the project has changed too. A
// change that a fork has only inherited does not count.
type Overlap struct {
	Sandbox string `json:"sandbox"`
	Paths   []Text `json:"paths"`
}

// UseRequest sets, clears or only asks for the current sandbox of a project.
type UseRequest struct {
	// Target finds the project, unless Name is given.
	Target
	Name  string `json:"name,omitempty"`
	Clear bool   `json:"clear,omitempty"`
}
