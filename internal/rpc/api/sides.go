package api

// TypeFile is the type of a [Side] that is a regular file.
const TypeFile = "file"

// MaxContents is how many bytes of content one answer holds. Later sides go without.
const MaxContents = 128 << 20

// Sides is a changed path before and after.
type Sides struct {
	// ID is the same for two changes only if they do the same to the same paths.
	ID  string `json:"id"`
	Old Side   `json:"old"`
	New Side   `json:"new"`
}

// Side is a path in one state. It is zero where the path is absent.
type Side struct {
	// Type is file, directory, symlink or special.
	Type string `json:"type,omitempty"`
	// Mode is the permissions, in octal.
	Mode string `json:"mode,omitempty"`
	Size int64  `json:"size,omitempty"`
	// Content is a file's bytes or a symlink's target, if that was asked for.
	Content []byte `json:"content,omitempty"`
}
