package api

// Calls that find the checkpoint behind a line, and behind a failure.
const (
	CallBlame  Call[BlameRequest, Blame]      = "blame"
	CallBisect Call[BisectRequest, Bisection] = "bisect"
)

// BlameRequest asks which checkpoint last changed each line of a file.
type BlameRequest = FileRequest

// Blame is a file's lines, and the checkpoints that they name, oldest first.
type Blame struct {
	Lines       []BlamedLine `json:"lines"`
	Checkpoints []Checkpoint `json:"checkpoints"`
}

// BlamedLine is one line of a file.
type BlamedLine struct {
	// Line counts from 1, and Text lacks the newline.
	Line int  `json:"line"`
	Text Text `json:"text"`
	// Checkpoint last changed the line. It is 0 for a line from the start, and nil
	// for an edit that no checkpoint holds yet.
	Checkpoint *int `json:"checkpoint"`
	// OldPath is the file's name at that checkpoint, if it was another.
	OldPath Text `json:"old_path,omitempty"`
	// OrEarlier says that gc gave up the versions before that checkpoint.
	OrEarlier bool `json:"or_earlier,omitempty"`
}

// Trial asks for a step to run in a throw-away fork. The step records nothing, and
// the fork goes when the step ends, or its client or the store's owner does.
type Trial struct {
	// At is the revision that the fork holds. "" is the present.
	At string `json:"at,omitempty"`
	// Commit, in place of At, has the fork hold the source as that commit would
	// leave it. While the step is open, [CommitRequest.Trial] lands just that. Its own
	// Cwd counts for its paths, and its Sandbox for nothing.
	Commit *CommitRequest `json:"commit,omitempty"`
	// Copy is as in [ForkRequest].
	Copy bool `json:"copy,omitempty"`
}

// BisectRequest asks where to run a command next, in the search for the first
// checkpoint at which it fails. The owner remembers nothing between two requests.
type BisectRequest struct {
	Target
	// Good is a revision at which the command passes, by default 0. Bad is one at
	// which it fails, by default the present.
	Good string `json:"good,omitempty"`
	Bad  string `json:"bad,omitempty"`
	// Runs lists all the runs so far.
	Runs []BisectRun `json:"runs,omitempty"`
}

// ExitSkip is the status by which a command tells a bisection that it cannot judge a state.
const ExitSkip = 125

// BisectRun is how the command ended at the revision that a [Bisection] named.
type BisectRun struct {
	At       string `json:"at"`
	ExitCode int    `json:"exit_code"`
}

// Bisection is the answer of a search, or else its next run.
type Bisection struct {
	// First is the first checkpoint at which the command fails, with a summary.
	First *Checkpoint `json:"first,omitempty"`
	// Next, unless First is set, is the revision to run the command at. "" is the present.
	Next string `json:"next"`
	// Left counts the states that may still be the first to fail.
	Left int `json:"left"`
}
