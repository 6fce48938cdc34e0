// Package container runs commands in Docker and Podman containers, and keeps
// their filesystems as trees.
//
// A container's state is a [snapshot.Layer] on its image. [Container.Index]
// takes it from the upper directory of the engine's overlayfs. Where this process
// may not read that, it runs a copy of its own program in a container that may.
// Failing that, it asks the Engine API. [Container.Restore] brings a state
// back: in place, or by making the container again. That always starts from the
// original image, so layers never pile up.
//
// Three rules guard the user's data:
//
//   - Nothing at or below a mount is ever read, written or removed.
//   - Only what carries this store's label and its own name is swept away, since
//     labels alone pass to whatever is made from a snapshot.
//   - A snapshot is committed from a twin that has the container's files and none
//     of its settings. A direct commit would record its environment.
//
// Nothing here needs a shell or any other program of the image.
//
// This is a building block of the engine. A runner needs only the root package,
// snapfs, and package strategy.
package container
