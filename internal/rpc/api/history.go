package api

import "time"

// Checkpoint is one entry of a sandbox's history.
type Checkpoint struct {
	Number  int       `json:"number"`
	ID      string    `json:"id"`
	Kind    string    `json:"kind"`
	Time    time.Time `json:"time"`
	Message string    `json:"message"`
	Tags    []string  `json:"tags"`
	// GivenUp says, in a log or a show, that the contents of its files are gone.
	GivenUp bool `json:"given_up,omitempty"`
	// Images names the images of its containers, for those that have one.
	Images []string `json:"images,omitempty"`
	// NotCovered lists the mounts of its containers, whose files it does not hold.
	NotCovered []string `json:"not_covered,omitempty"`
	*StepDetails
	// Summary sums up its changes, where a call says that it gives one.
	Summary *Summary `json:"summary,omitempty"`
}

// StepDetails is what a step adds to a checkpoint.
type StepDetails struct {
	Tool    string `json:"tool"`
	Command []Text `json:"command"`
	// Cwd is relative to the root, which is ".".
	Cwd         Text   `json:"cwd"`
	ExitCode    int    `json:"exit_code"`
	DurationMS  int64  `json:"duration_ms"`
	Environment string `json:"environment"`
	// Overlaps says that another step ran at the same time, or that a checkpoint
	// took changes meanwhile. Changes went to whichever was recorded first.
	Overlaps bool `json:"overlaps"`
	// Incomplete says that nobody reported the step's end. Its ExitCode is -1.
	Incomplete bool `json:"incomplete,omitempty"`
	// ExitUnknown says that an agent reported the end without a status. ExitCode is -1.
	ExitUnknown bool `json:"exit_unknown,omitempty"`
	// Background says that the command may have gone on after the step.
	Background bool `json:"background,omitempty"`
	// Outside lists the files outside the project that an agent's call is known to have changed.
	Outside []Text `json:"outside,omitempty"`
	// Turn is the number of the turn that the step belongs to, and Agent whose that is.
	Turn  int    `json:"turn,omitempty"`
	Agent string `json:"agent,omitempty"`
	// Prompt is the turn's, in a log with summaries.
	Prompt string `json:"prompt,omitempty"`
}

// CheckpointRequest saves the present state.
type CheckpointRequest struct {
	Target
	Message string   `json:"message,omitempty"`
	Tags    []string `json:"tags,omitempty"`
}

// RestoreRequest puts a state back, whole or at some paths.
type RestoreRequest struct {
	Target
	Rev   string `json:"rev"`
	Paths []Text `json:"paths,omitempty"`
	Force bool   `json:"force,omitempty"`
	// Hunks, with the Rev "base", drops the hunks with these ids, besides Paths.
	Hunks []string `json:"hunks,omitempty"`
	// Summary asks for a summary of what the restore changed.
	Summary bool `json:"summary,omitempty"`
	// Changes asks for the list of them.
	Changes bool `json:"changes,omitempty"`
}

// UndoRequest reverses one checkpoint; by default the last step that changed
// something and has not been undone.
type UndoRequest struct {
	Target
	Rev string `json:"rev,omitempty"`
	// Turn, in place of Rev, reverses a whole turn: a number, or "last".
	Turn string `json:"turn,omitempty"`
	// SpareSource refuses a checkpoint that changed the source, as a commit does.
	SpareSource bool `json:"spare_source,omitempty"`
}

// CommitRequest merges the sandbox's changes into its source.
type CommitRequest struct {
	Target
	Paths  []Text `json:"paths,omitempty"`
	DryRun bool   `json:"dry_run,omitempty"`
	Force  bool   `json:"force,omitempty"`
	// Hunks lands the hunks with these ids, besides Paths.
	Hunks []string `json:"hunks,omitempty"`
	// Branch, if given, lands the work as that git branch, and leaves the source's
	// files, HEAD and index alone. Message is for its last commit.
	Branch  *Text `json:"branch,omitempty"`
	Message Text  `json:"message,omitempty"`
	// Environ is the caller's environment, as NAME=VALUE, in which git finds the
	// author of a branch's commit. The owner's never counts.
	Environ []Text `json:"environ,omitempty"`
	// Plan, if given, is the token of a dry run of the same request. The commit then
	// makes just the change that was shown, or fails with [ErrConflict].
	Plan string `json:"plan,omitempty"`
	// Preview, in a dry run, lets [DiffRequest.Plan] show that change for a while.
	Preview bool `json:"preview,omitempty"`
	// Trial is the id of an open step whose [Trial] holds the result of a commit. That
	// commit is made, or fails with [ErrConflict] if the source has moved since.
	Trial string `json:"trial,omitempty"`
}

// RefuseEmpty checks the Paths of a restore or a commit. It keeps a list from
// which a caller filtered everything from meaning every path. A Go client must
// call it itself, since its JSON leaves an empty list out.
func RefuseEmpty(paths []Text) error {
	if paths != nil && len(paths) == 0 {
		return Errorf(ErrInvalid, "the list of paths is empty\nFor every path, leave it out.")
	}
	return nil
}

// Outcome is the result of a restore, an undo, a commit or an update.
type Outcome struct {
	// Checkpoint is the one that was added. It is nil for a dry run, and for a
	// commit or an update with nothing to do.
	*Checkpoint
	// Previous is the checkpoint that holds the state just before.
	Previous int `json:"previous"`
	// Changes lists what it changed, or would; for a restore, only if asked.
	// Folds counts those of them that are marked as folded.
	Diff
	// Conflicts lists the paths that an update left for the user to resolve.
	Conflicts []Conflict `json:"conflicts,omitempty"`
	// Undone is set by an undo that recorded a checkpoint.
	Undone *Undone `json:"undone,omitempty"`
	// Branch is set by a commit to a branch, unless there is no work and no branch.
	Branch *Branch `json:"branch,omitempty"`
	// Plan is set by a dry run of a commit of files; see [CommitRequest.Plan].
	Plan string `json:"plan,omitempty"`
}

// Undone says what an undo took back, and where.
type Undone struct {
	// Number is the checkpoint that was reversed, or the last of a turn's.
	Number int `json:"number"`
	Turn   int `json:"turn,omitempty"`
	// InSource says that the real files were changed.
	InSource bool `json:"in_source"`
	// Committed says that the source keeps what was undone until the next commit.
	Committed bool `json:"committed"`
}

// LogRequest lists checkpoints, oldest first.
type LogRequest struct {
	Target
	// Paths keeps only the checkpoints that changed one of them.
	Paths []Text `json:"paths,omitempty"`
	// Globs keeps only those that changed a path that matches; see [Listing].
	Globs []Text `json:"globs,omitempty"`
	// Until is the revision with which the list ends; by default the newest.
	Until string `json:"until,omitempty"`
	// Limit keeps only that many of the newest.
	Limit     int  `json:"limit,omitempty"`
	Summaries bool `json:"summaries,omitempty"`
}

// ShowRequest asks for one checkpoint, by default the newest, and its changes.
type ShowRequest struct {
	Target
	Listing
	Rev string `json:"rev,omitempty"`
}

// Shown is a checkpoint with its changes; for a commit, those to the source.
type Shown struct {
	Checkpoint
	Diff
}

// BeginStepRequest opens a step, after saving stray edits. The sandbox is
// mounted if it was not.
type BeginStepRequest struct {
	Target
	Caller
	Tool    string `json:"tool,omitempty"`
	Message string `json:"message,omitempty"`
	Command []Text `json:"command,omitempty"`
	// Execution asks for the command to be routed. Without it the caller runs it
	// on the host.
	Execution *Execution `json:"execution,omitempty"`
	// Create makes a sandbox of the project at Cwd if it has none.
	Create bool `json:"create,omitempty"`
	// NoStep only prepares the sandbox: nothing is recorded, and no end is due.
	NoStep bool `json:"no_step,omitempty"`
	// Hold keeps the response open until the step ends. If the connection
	// closes first, the step is recorded as incomplete.
	Hold bool `json:"hold,omitempty"`
	// Trial runs the tool in a throw-away fork of the sandbox. It needs Hold.
	Trial *Trial `json:"trial,omitempty"`
}

// Step is an open step, and where its tool is to run.
type Step struct {
	ID      string  `json:"id"`
	Sandbox Sandbox `json:"sandbox"`
	// Dir is the working directory, relative to the root.
	Dir Text `json:"dir"`
	// Container, unless the tool runs on the host, is for [ExecRequest].
	Container string `json:"container,omitempty"`
}

// EndStepRequest records an open step. Its result has a summary.
type EndStepRequest struct {
	ID       string `json:"id"`
	ExitCode int    `json:"exit_code"`
	// Rollback takes the step's changes back, after recording them.
	Rollback bool `json:"rollback,omitempty"`
	// Incomplete says that the tool's outcome is unknown.
	Incomplete bool `json:"incomplete,omitempty"`
}
