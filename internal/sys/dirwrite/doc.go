// Package dirwrite writes trees to real directories: whole into an empty one, or as
// a difference, all or nothing, into one that people work in.
//
// Everything goes through directory descriptors, so no symlink is followed. No
// existing file is ever opened for writing.
//
// Applying a difference has these phases:
//
//	plan     list the steps; open up read-only directories that the change touches
//	stage    write each new file or directory beside its target, under a hidden name; sync
//	lock     take git's locks for what changes in git directories; check what they guard
//	publish  check each target, and swap it with its successor or move it aside; sync
//	finish   delete what was moved aside; unlock; set the directories' modes and times; sync
//
// Up to the end of publish every step can be taken back without needing room on
// the disk. Nothing records progress: after a crash the hidden files are dropped
// and each target is judged by what it holds.
package dirwrite
