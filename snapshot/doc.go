// Package snapshot keeps immutable trees of files, and the checkpoints that
// name them, as objects in a content-addressed store.
//
// A tree is named by the [Entry] of its root directory. Nothing is changed in
// place: every edit returns a new entry that shares all it can with the old
// one, so edits and comparisons cost what changed.
//
// Paths are slash-separated, relative to the root and clean. The root is "".
//
// This is a building block of the engine. A runner needs only the root package,
// snapfs, and package strategy.
package snapshot
