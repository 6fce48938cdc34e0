// Package cas stores immutable objects by their hash, and a few mutable refs
// that name them. It knows nothing of files.
//
// Both are records of one log, which is cut into packs. The order of all writes
// and deletions follows from six invariants:
//
//  1. A ref follows the objects that it needs, so any prefix of the log is a
//     consistent state.
//  2. The newest pack holds every ref, and gets its name only once they are
//     durable. All older packs are sealed; their indexes are derived data.
//  3. A record stays in memory until a sync of it has succeeded, and a pack
//     whose sync failed is never written again.
//  4. A live record leaves a pack only after its copy is durable.
//  5. A delta follows its base in the log, and the base survives every collection
//     that the delta does.
//  6. From the newest copy of a live object, the newest copies of its bases lead to
//     one that is whole. Only the holder of packsMu appends deltas.
//
// The bytes are drawn in record.go and index.go.
//
// This is a building block of the engine. A runner needs only the root package,
// snapfs, and package strategy.
package cas
