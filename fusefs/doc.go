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
//
// # Locks
//
// They are taken in this order:
//
//   - cutMu orders the cuts. It is held for a whole cut or swap, and never by a
//     request.
//   - The freeze keeps changes out of a swap. It is held for the swap's cut, plan
//     and exchange, while reads go on.
//   - mu guards all nodes and blocks. It is held for work in memory, and to load a
//     directory or one block that is to change, but never for a write to the store
//     or a notification.
//
// # Requests
//
// Package internal/sys/fuseconn owns the device. One goroutine reads the kernel's
// requests and answers the quick ones itself. A request that must wait, as for the
// freeze, first starts another reader. The fsync of a mount's only user does so only
// if it turns out to be slow.
//
// # Watchers
//
// The kernel raises inotify events only for what a process does through the mount.
// So after a swap a helper process acts each change out, and its requests succeed
// without changing anything. See adapter_act_linux.go.
//
// # Saving
//
// A cut lists what changed under mu, stores it without the lock, and then drops
// what it saved from the view. A writer copies any block that the cut still holds,
// so a failed cut loses nothing.
//
// Changed blocks share one memory budget for each store. Workers store new data
// once 1 MiB waits. Rewritten blocks wait for the next cut, since they are likely
// to change again. A writer that finds the budget spent stores its own sandbox's
// blocks.
//
// Workers compress a block while they keep up with the writers. One that someone
// waits for, as in a cut, is stored raw if the collector will compress it.
//
// # Reading
//
// A file that the kernel knows only from a listing has no node; see stub.go.
//
// A program that reads a directory's files in the order of its listing gets each
// next file's first block decoded while it is busy with the last. The last four
// blocks that were read in part stay decoded, since the kernel reads a file back
// page by page after unaligned writes.
//
// The first hard-linked file that is met loads all of them, with all their names,
// and they stay in memory.
package fusefs
