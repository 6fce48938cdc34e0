package engine

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/workdir"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// Refs name JSON records: one for each sandbox, and one for the last import of
// each directory.
const (
	sandboxRefs = "sandbox/"
	importRefs  = "import/"
	// spareRefs name second copies of what a sandbox cannot do without.
	spareRefs = "spare/"
	// upkeepRef names the outcome of the last collection.
	upkeepRef = "upkeep"
)

// firstIno starts the inode numbers of new files: above those of real
// filesystems, and low enough for JavaScript's numbers.
const firstIno = 1 << 44

// setup is how a sandbox was asked for. A fork inherits it.
type setup struct {
	Source     api.Text `json:"source"`
	Strategy   string   `json:"strategy"`
	Type       string   `json:"type"`
	ResourceID string   `json:"resource_id"`
	// Plugin says how to start the strategy, if it came from the user's settings.
	Plugin     *settings.Custom `json:"plugin,omitempty"`
	Exclude    []api.Text       `json:"exclude,omitempty"`
	MaxSize    int64            `json:"max_size,omitempty"`
	AllowOther bool             `json:"allow_other,omitempty"`
	Execution  execution        `json:"execution,omitzero"`
	// Travelled says that some of the history, the base included, came with a pull.
	Travelled bool `json:"travelled,omitempty"`
	// Strangers lists the user ids that the sandbox's users have on other machines.
	Strangers []uint32 `json:"strangers,omitempty"`
}

// place is where a sandbox stands.
type place = workdir.Place

// record is all that is stored of a sandbox. One ref names it, so its history
// and its working tree always change together.
type record struct {
	setup
	place
	// Store is the store that the record was written in.
	Store workdir.Home `json:"store,omitzero"`
	// CopiedFrom is the store to which the sandbox's files belong, if this one is
	// only a copy of it. The history can be read, and nothing else.
	CopiedFrom api.Text  `json:"copied_from,omitempty"`
	Created    time.Time `json:"created"`
	// Doomed says that the sandbox is half made or half removed. It is never
	// used, since its missing files would look like deletions.
	Doomed bool `json:"doomed,omitempty"`
	// Ref is the strategy's own record, if it keeps the sandbox's state.
	Ref *strategy.SandboxRef `json:"ref,omitempty"`
	// Mounted says that the sandbox is to be brought back after a crash.
	Mounted bool     `json:"mounted,omitempty"`
	Head    cas.Hash `json:"head"`
	// Work is the working tree as last saved.
	Work snapshot.Entry `json:"work"`
	// LastIno is the highest inode number that was given out.
	LastIno uint64 `json:"last_ino"`
	// GivenUp is the number of the first checkpoint that keeps the contents of
	// its files whether it is tagged or not. It never passes the head.
	GivenUp int `json:"given_up,omitempty"`
	// Maimed says that a repair has accepted the loss of objects that the sandbox
	// needs. Until then, the collector takes a missing one for a reason to stop.
	Maimed bool `json:"maimed,omitempty"`
	// Added is at least the bytes that count against MaxSize.
	Added   int64    `json:"added,omitempty"`
	Landing *landing `json:"landing,omitempty"`
	Pulled  imports  `json:"pulled,omitzero"`
}

// state is a record with its head decoded. A published one is never changed.
type state struct {
	record
	head *snapshot.Checkpoint
}

// putRecord stores a record and points a ref at it.
func (e *Engine) putRecord(ref string, record any) error {
	data, err := json.Marshal(record)
	if err != nil {
		return err
	}
	return e.store.SetRefTo(ref, data)
}

func (e *Engine) getRecord(h cas.Hash, record any) error {
	data, err := e.store.Get(h)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, record); err != nil {
		return fmt.Errorf("malformed record %s: %w", h, cas.ErrDamaged)
	}
	return nil
}

func (e *Engine) loadState(h cas.Hash) (st state, err error) {
	if err := e.getRecord(h, &st.record); err != nil {
		return st, err
	}
	if !st.Work.IsDir() {
		return st, fmt.Errorf("record %s has no working tree: %w", h, cas.ErrDamaged)
	}
	st.head, err = e.trees.Checkpoint(st.Head)
	return st, err
}
