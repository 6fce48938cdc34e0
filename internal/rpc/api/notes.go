package api

import (
	"strconv"
	"time"

	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// Calls on what is kept beside a sandbox's history, and is never pushed.
const (
	// CallComment leaves a comment, and CallComments lists the open ones, oldest first.
	CallComment  Call[CommentRequest, Comment] = "comment"
	CallComments Call[Target, []Comment]       = "comments"
	// CallWithdraw closes all of the comments that it names, or none, and returns them.
	CallWithdraw Call[WithdrawRequest, []Comment] = "withdraw"
	CallMarks    Call[MarksRequest, Marks]        = "marks"
	CallTag      Call[TagRequest, Checkpoint]     = "tag"
)

// The limits of comments and marks. A request that would pass one is refused.
const (
	MaxCommentBytes = 4000
	MaxOpenComments = 1000
	MaxMarks        = 10000
	MaxMarkBytes    = 128
	MaxMarkedPath   = 4096
)

// CommentRequest leaves a remark for the agent.
type CommentRequest struct {
	Target
	Path Text `json:"path"`
	// Line counts from 1. Without it the comment is about the whole file.
	Line int `json:"line,omitempty"`
	// EndLine is the last line of a range.
	EndLine int `json:"end_line,omitempty"`
	// Rev is the state whose lines are meant, such as "base" for deleted ones. The
	// default is the present, or the base for a file that has been deleted.
	Rev  string `json:"rev,omitempty"`
	Text string `json:"text"`
	// Qualified says that Path may be written PATH:LINE or PATH:LINE-END. It is taken
	// so unless a file has that very name.
	Qualified bool `json:"qualified,omitempty"`
}

// Comment is a remark that is open until it has reached the agent or is withdrawn.
type Comment struct {
	// ID counts from 1 in each sandbox, and is never given out again.
	ID int `json:"id"`
	// Path is relative to the root.
	Path Text `json:"path"`
	// Line is 0 for a whole file. Lines are numbered as when the comment was left.
	Line    int    `json:"line"`
	EndLine int    `json:"end_line,omitempty"`
	Rev     string `json:"rev,omitempty"`
	Text    string `json:"text"`
	// Quote holds those lines as they were then, cut short if they are long or many.
	Quote []string  `json:"quote,omitempty"`
	Time  time.Time `json:"time"`
}

// Place says what the comment is about, as PATH, PATH:LINE or PATH:LINE-END.
func (c Comment) Place() string {
	place := phrase.Quote(string(c.Path))
	if c.Line > 0 {
		place += ":" + strconv.Itoa(c.Line)
	}
	if c.EndLine > 0 {
		place += "-" + strconv.Itoa(c.EndLine)
	}
	if c.Rev != "" {
		place += " (as at revision " + c.Rev + ")"
	}
	return place
}

// WithdrawRequest closes comments, so that they do not reach the agent.
type WithdrawRequest struct {
	Target
	IDs []int `json:"ids"`
}

// MarksRequest changes a sandbox's marks, and asks for all of them. With only a
// target it changes nothing.
type MarksRequest struct {
	Target
	// Clear drops every viewed mark before Viewed is applied.
	Clear bool `json:"clear,omitempty"`
	// Viewed sets the marks of these paths. An empty mark deletes the path's.
	Viewed map[string]string `json:"viewed,omitempty"`
	// Reviewed sets the checkpoint at which the last review ended.
	Reviewed *int `json:"reviewed,omitempty"`
}

// Changes reports whether the request does more than ask.
func (r MarksRequest) Changes() bool { return r.Clear || len(r.Viewed) > 0 || r.Reviewed != nil }

// Marks says how far the review of a sandbox has come.
type Marks struct {
	// Viewed has a mark for each path. Both mean only what the client makes them mean.
	Viewed map[string]string `json:"viewed"`
	// Reviewed is the checkpoint at which the last review ended, or nil if none has.
	Reviewed *int `json:"reviewed"`
}

// TagRequest tags a checkpoint that exists.
type TagRequest struct {
	Target
	Name string `json:"name"`
	// Rev is by default the newest checkpoint.
	Rev string `json:"rev,omitempty"`
}
