// Package fusefs makes an immutable tree writable, and mounts it.
//
// A [View] is an in-memory overlay of changed nodes and blocks on a tree that
// loads lazily. [View.Cut] turns its present state into a new tree, and
// [View.Swap] moves it to another tree while it is in use. [Mount] serves a
// view to the kernel, which checks permissions, keeps locks and caches all it
// has seen until it is told otherwise.
//
// This is a building block of the engine. A runner needs only the root package,
// snapfs, and package strategy.
package fusefs
