// Package compat checks that programs written against the last release keep
// working, and that its stores and remotes keep opening.
//
// The tests take the release from git's history and build it. They read the same
// things from both versions, and fail if today's lacks any of the release's. So
// there is no list to keep, and an addition needs no change here.
package compat
