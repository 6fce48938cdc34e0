package api

// CheckRequest checks the store.
type CheckRequest struct {
	ReadData bool `json:"read_data,omitempty"`
	Repair   bool `json:"repair,omitempty"`
}

// Checked is what a check found. The store is sound if it has no problems.
type Checked struct {
	Sandboxes   int       `json:"sandboxes"`
	Checkpoints int       `json:"checkpoints"`
	Problems    []Problem `json:"problems"`
	// Repairs says what a repair did, a sentence each.
	Repairs []string `json:"repairs,omitempty"`
}

// Problem is one piece of damage, with what it touches where that is known.
type Problem struct {
	Text        string `json:"text"`
	Sandbox     string `json:"sandbox,omitempty"`
	Checkpoints []int  `json:"checkpoints,omitempty"`
	// Present says that it touches the sandbox's files as they are now.
	Present bool `json:"present,omitempty"`
	Path    Text `json:"path,omitempty"`
}

// CollectRequest frees what nothing needs.
type CollectRequest struct {
	// OlderThanMS, if set, also gives up the file contents of untagged
	// checkpoints older than that.
	OlderThanMS *int64 `json:"older_than_ms,omitempty"`
	// Upgrade first moves the store to the newest format, which older releases refuse.
	Upgrade bool `json:"upgrade,omitempty"`
}

// Collected is what a collection freed.
type Collected struct {
	FreedBytes int64 `json:"freed_bytes"`
	StoreBytes int64 `json:"store_bytes"`
	// Pruned counts the checkpoints that gave up their contents.
	Pruned int `json:"pruned"`
	// Format is the number of the store's format, and Upgraded says that this call moved it there.
	Format   int  `json:"format"`
	Upgraded bool `json:"upgraded,omitempty"`
}

// Owner describes the process that owns a store.
type Owner struct {
	PID     int    `json:"pid"`
	Socket  Text   `json:"socket"`
	Version string `json:"version"`
	// Linked says that it is a runner, not the daemon. It cannot be stopped.
	Linked bool `json:"linked"`
	// Watches has the real directories that it has read in the last half hour.
	Watches []Watch `json:"watches,omitempty"`
}
