package api

// The kinds of [GitEvent].
const (
	GitRepository = "repository" // one was made or deleted
	GitBranch     = "branch"     // one was made, moved or deleted
	GitHead       = "head"       // another branch is checked out, or a detached HEAD moved
	GitStash      = "stash"
	GitTag        = "tag"
	GitRefs       = "refs"      // other refs changed, such as remote-tracking branches
	GitOperation  = "operation" // a merge, a rebase or the like began or ended
	GitIndex      = "index"
	GitOther      = "other" // none of those: the directory was repacked, for one
)

// GitEvent is one thing that happened in a git directory.
type GitEvent struct {
	Kind string `json:"kind"`
	// Text says it in git's words. Names in it are already quoted.
	Text string `json:"text"`
	// In is the git directory of a submodule or a worktree, within the fold's.
	In Text `json:"in,omitempty"`
	// Name is the branch's or the tag's.
	Name Text `json:"name,omitempty"`
	// From and To are object ids, or for HEAD a branch's name. From is empty for
	// what was made, and To for what was deleted.
	From Text `json:"from,omitempty"`
	To   Text `json:"to,omitempty"`
	// Added and Dropped count commits, or stashes. They are zero if there are too
	// many to count.
	Added   int `json:"added,omitempty"`
	Dropped int `json:"dropped,omitempty"`
}

// Branch is a git branch on which a commit has landed the work, or would.
type Branch struct {
	Name Text `json:"name"`
	// Commit is its tip. It is empty in a dry run.
	Commit string `json:"commit,omitempty"`
	// Previous is its tip before. It is empty for a new branch.
	Previous string `json:"previous,omitempty"`
	// Added counts the commits that it gained. With none, it held the work already.
	Added int `json:"added"`
}
