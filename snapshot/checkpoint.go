package snapshot

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
)

// Kind says what made a checkpoint.
type Kind string

// The kinds of checkpoint.
const (
	KindCreate  Kind = "create"
	KindManual  Kind = "manual"
	KindStep    Kind = "step"
	KindAuto    Kind = "auto"
	KindRestore Kind = "restore"
	KindUndo    Kind = "undo"
	KindCommit  Kind = "commit"
	KindUpdate  Kind = "update"
)

// Checkpoint is one entry of a history. It is stored as JSON, and holds its
// parent's hash, so its own hash vouches for all that came before. Those that
// a [Store] returns are shared, and must not be changed.
type Checkpoint struct {
	// ID is the hash under which it is stored.
	ID     cas.Hash `json:"-"`
	Number int      `json:"number"`
	Parent cas.Hash `json:"parent,omitzero"`
	// Skip is the checkpoint whose number is this one's less its lowest set
	// bit, so that any number is a few steps from the head.
	Skip cas.Hash `json:"skip,omitzero"`

	Kind    Kind      `json:"kind"`
	Time    time.Time `json:"time"`
	Message string    `json:"message,omitempty"`
	Tags    []string  `json:"tags,omitempty"`

	// Tree is the sandbox's state, and Base the last that it had in common
	// with its source.
	Tree Entry `json:"tree"`
	Base Entry `json:"base"`
	// BaseMoved is the number of the last checkpoint that moved the base other
	// than by a commit or the undoing of one.
	BaseMoved int `json:"base_moved,omitempty"`
	// Conflicts is what updates left for the user to resolve.
	Conflicts []Conflict `json:"conflicts,omitempty"`

	// Containers holds the filesystem of each container that was ever used.
	Containers []Container `json:"containers,omitempty"`

	Step *Step `json:"step,omitempty"`
	// Source is set if the checkpoint changed the source.
	Source *SourceChange `json:"source,omitempty"`
	// Undoes is the number of the checkpoint that an undo reversed.
	Undoes int `json:"undoes,omitempty"`
	// AlsoUndoes lists the earlier checkpoints that the undo of a turn reversed with it.
	AlsoUndoes []int `json:"also_undoes,omitempty"`
	// BackgroundOf is the turn that left a command running while these changes were made.
	BackgroundOf int `json:"background_of,omitempty"`
	// Handle is the id under which a strategy that keeps its own state saved it.
	Handle string `json:"handle,omitempty"`
}

// Conflict is a set of paths that one update left in conflict, with the tree
// as it left them.
type Conflict struct {
	Paths []rawtext.Text `json:"paths"`
	Tree  Entry          `json:"tree"`
}

// Step describes the tool call that left a checkpoint.
type Step struct {
	Tool        string         `json:"tool,omitempty"`
	Command     []rawtext.Text `json:"command,omitempty"`
	Cwd         rawtext.Text   `json:"cwd,omitempty"`
	ExitCode    int            `json:"exit_code"`
	Duration    time.Duration  `json:"duration_ns"`
	Environment string         `json:"environment"`
	Overlaps    bool           `json:"overlaps,omitempty"`
	Incomplete  bool           `json:"incomplete,omitempty"`
	// Since is the first checkpoint that was recorded while a step that overlaps ran.
	Since int `json:"since,omitempty"`
	// ExitUnknown says that the call ended, but the agent did not say how.
	ExitUnknown bool `json:"exit_unknown,omitempty"`
	// Background says that the command may have gone on after the step.
	Background bool `json:"background,omitempty"`
	// Outside lists the files outside the sandbox that the call is known to have changed.
	Outside []rawtext.Text `json:"outside,omitempty"`
	Turn    *Turn          `json:"turn,omitempty"`
}

// Turn ties a step to the prompt that it answers. The prompt's text is not part of
// the history.
type Turn struct {
	// Number counts from 1, in the order of the turns' first steps.
	Number int `json:"number"`
	// ID is a random name, under which the prompt is kept.
	ID    string `json:"id"`
	Agent string `json:"agent,omitempty"`
	// Opens marks the turn's first step.
	Opens bool `json:"opens,omitempty"`
}

// Turn returns the turn of which c is a step, or nil.
func (c *Checkpoint) Turn() *Turn {
	if c.Step == nil {
		return nil
	}
	return c.Step.Turn
}

// Undone lists the numbers of all the checkpoints that c reversed.
func (c *Checkpoint) Undone() []int {
	if c.Undoes == 0 {
		return nil
	}
	return append(slices.Clone(c.AlsoUndoes), c.Undoes)
}

// SourceChange is a source before and after it was written to.
type SourceChange struct {
	Before Entry `json:"before"`
	After  Entry `json:"after"`
}

// Layer is a container's filesystem, told as its difference from an image. Both
// trees are partial: a path that neither holds is as in the image.
type Layer struct {
	// Image is what the image has at each path that was ever changed, with all
	// below a directory that was removed.
	Image Entry `json:"image"`
	// Files is what the container has at those paths, and all that it added.
	Files Entry `json:"files"`
}

// Container is the state of a container's own filesystem. With its image, it
// is all that is needed to make that filesystem again, on any machine.
type Container struct {
	// Environment tells it from the other containers of its sandbox.
	Environment string `json:"environment"`
	// Image is the id of the image, and ImageName what to pull to get it.
	Image     string `json:"image"`
	ImageName string `json:"image_name,omitempty"`
	// Start is the state in which it was first used.
	Start Layer `json:"start"`
	Now   Layer `json:"now"`
	// Snapshot names an image of Now, if one was made.
	Snapshot string `json:"snapshot,omitempty"`
	// Uncovered lists its volumes and other mounts, whose files are in no tree.
	Uncovered []string `json:"uncovered,omitempty"`
}

// ContainerTrees lists every tree that the containers keep.
func ContainerTrees(containers []Container) (trees []Entry) {
	for _, c := range containers {
		trees = append(trees, c.Start.Image, c.Start.Files, c.Now.Image, c.Now.Files)
	}
	return trees
}

// Trees lists every tree that c keeps.
func (c *Checkpoint) Trees() []Entry {
	trees := []Entry{c.Tree, c.Base}
	for _, conflict := range c.Conflicts {
		trees = append(trees, conflict.Tree)
	}
	if c.Source != nil {
		trees = append(trees, c.Source.Before, c.Source.After)
	}
	return append(trees, ContainerTrees(c.Containers)...)
}

func decodeCheckpoint(data []byte) (*Checkpoint, int, bool) {
	c := new(Checkpoint)
	if err := json.Unmarshal(data, c); err != nil {
		return nil, 0, false
	}
	c.ID = cas.Sum(data)
	first := c.Number == 0
	ok := c.Number >= 0 && c.Parent.IsZero() == first && c.Skip.IsZero() == first &&
		c.Undoes >= 0 && (c.Undoes == 0 || c.Undoes < c.Number)
	for _, tree := range c.Trees() {
		ok = ok && tree.IsDir() && tree.Name == ""
	}
	return c, checkpointCost(data), ok
}

func checkpointCost(encoded []byte) int {
	const fields = 640
	return fields + len(encoded)
}
