package api

import "time"

// Watch says how the changes in a real directory are found.
type Watch struct {
	Dir Text `json:"dir"`
	// Watched counts the directories in it whose changes the kernel reports. The
	// Unwatched ones are walked by every command.
	Watched   int `json:"watched"`
	Unwatched int `json:"unwatched"`
	// Problem says why some are not watched, and Fix what would help, if anything.
	Problem string `json:"problem,omitempty"`
	Fix     string `json:"fix,omitempty"`
	// LastWalk is when a command last had to walk all of it, and WalkReason why.
	LastWalk   time.Time `json:"last_walk"`
	WalkReason string    `json:"walk_reason"`
	// Overflowed says that the reason was the kernel's dropping of events.
	Overflowed bool `json:"overflowed,omitempty"`
}
