// Package api defines the calls of a store's owner: their names, requests,
// results and errors. The engine, the server and the client all use these
// types, and their JSON is public, so fields are only ever added.
//
// After a change here, "make api" writes the OpenAPI document and the clients' types.
package api

// Call names one operation, served as POST /v1/NAME, and ties its request to
// its result.
type Call[Request, Result any] string

// Empty is a request or a result with nothing in it.
type Empty struct{}

// Calls on sandboxes.
const (
	CallCreate  Call[CreateRequest, Sandbox]  = "create"
	CallMount   Call[MountRequest, Sandbox]   = "mount"
	CallUnmount Call[UnmountRequest, Sandbox] = "unmount"
	CallFork    Call[ForkRequest, Sandbox]    = "fork"
	// CallList lists the store's sandboxes, mounted or not.
	CallList Call[Empty, []Sandbox] = "list"
	// CallLocate describes the sandbox that the request chooses, and CallStatus its present state too.
	CallLocate Call[Target, Sandbox]        = "locate"
	CallStatus Call[Target, Status]         = "status"
	CallRemove Call[RemoveRequest, Sandbox] = "remove"
)

// Calls on history and on the source.
const (
	CallCheckpoint Call[CheckpointRequest, Checkpoint] = "checkpoint"
	CallRestore    Call[RestoreRequest, Outcome]       = "restore"
	CallUndo       Call[UndoRequest, Outcome]          = "undo"
	CallCommit     Call[CommitRequest, Outcome]        = "commit"
	// CallUpdate merges the source's newer changes into a sandbox.
	CallUpdate    Call[Target, Outcome]            = "update"
	CallLog       Call[LogRequest, []Checkpoint]   = "log"
	CallShow      Call[ShowRequest, Shown]         = "show"
	CallDiff      Call[DiffRequest, Diff]          = "diff"
	CallBeginStep Call[BeginStepRequest, Step]     = "begin-step"
	CallEndStep   Call[EndStepRequest, Checkpoint] = "end-step"
	CallExport    Call[ExportRequest, Empty]       = "export"
)

// Calls that carry raw content: out for the first three, in for the last.
const (
	// CallPatch gives what CallDiff lists as a patch that git applies.
	CallPatch Call[DiffRequest, Diff] = "patch"
	// CallRead gives a file's content, or the rows of a query as JSON.
	CallRead Call[FileRequest, Empty] = "read"
	// CallTar gives a whole state as a tar archive.
	CallTar Call[ExportRequest, Empty] = "tar"
	// CallWrite replaces or makes a file. In a database, the content is a statement.
	CallWrite Call[FileRequest, Change] = "write"
)

// Calls on the store and its owner.
const (
	CallCheck   Call[CheckRequest, Checked]     = "fsck"
	CallCollect Call[CollectRequest, Collected] = "gc"
	// CallOwner describes the store's owner, and CallStop also ends it.
	CallOwner Call[Empty, Owner] = "daemon-status"
	CallStop  Call[Empty, Owner] = "daemon-stop"
)
