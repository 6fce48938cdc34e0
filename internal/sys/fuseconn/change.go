package fuseconn

// ChangeKind says what happened to a name.
type ChangeKind byte

// The kinds of change. A name whose type changed counts as created.
const (
	Modified ChangeKind = iota + 1
	Created
	Deleted
)

// Change is a change that the filesystem made by itself, unseen by the kernel.
type Change struct {
	Kind ChangeKind
	// Dir is the path of the name's directory within the mount. The root is ".".
	Dir string
	// DirNode and DirIno are that directory's node id and inode number.
	DirNode, DirIno uint64
	Name            string
	// Type holds the S_IFMT bits of the file, or of the one that was deleted.
	Type uint32
}
