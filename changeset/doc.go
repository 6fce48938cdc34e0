// Package changeset works with the differences between trees: it lists them,
// writes them as patches, merges them, and applies them to real directories.
//
// All of it skips what two trees share, so it costs what changed. A change is
// one of content, type, mode, link target or extended attributes; times, owners
// and inode numbers alone are none. Opaque entries are never shown or touched.
//
// A path is of one of three classes. It lies in a git directory; or it is
// ignored, which means that git's rules match it and git does not track it; or
// it is plain. The rules and git's index are read from the trees themselves.
//
// This is a building block of the engine. A runner needs only the root package,
// snapfs, and package strategy.
package changeset
