package api

// The kinds of hunk.
const (
	HunkLines  = "lines"  // some lines of a text file
	HunkFile   = "file"   // an addition, a deletion, a change of type, or content that is not text
	HunkRename = "rename" // a file's new name
	HunkMode   = "mode"   // permissions and extended attributes
)

// Hunk is a part of a change that can be committed or rolled back without the rest.
type Hunk struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Patch is a whole patch of this hunk alone. It is empty if no patch can hold it.
	Patch Text `json:"patch"`
	// These are the numbers of the patch's "@@" line, and 0 without one.
	OldStart int `json:"old_start"`
	OldLines int `json:"old_lines"`
	NewStart int `json:"new_start"`
	NewLines int `json:"new_lines"`
	// Parts has a hunk for each run of changed lines, if there are several.
	Parts []Hunk `json:"parts,omitempty"`
}

// RefuseNoHunks is [RefuseEmpty] for the Hunks of a restore or a commit.
func RefuseNoHunks(ids []string) error {
	if ids != nil && len(ids) == 0 {
		return Errorf(ErrInvalid, "the list of hunks is empty\nFor every change, leave it out.")
	}
	return nil
}

// CallTake merges another sandbox's changes into one.
const CallTake Call[TakeRequest, Outcome] = "take"

// TakeRequest merges the uncommitted changes of the sandbox From into the target,
// as one step.
type TakeRequest struct {
	Target
	From  string `json:"from"`
	Paths []Text `json:"paths,omitempty"`
	// Force lets From win conflicts.
	Force bool `json:"force,omitempty"`
}
