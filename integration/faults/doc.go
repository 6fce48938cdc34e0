// Package faults tests what commands do when a read or a write of the store fails once,
// at each line that leads to one. A command must report the error or give the right
// answer, and the user's files must be as before it or as after it.
package faults
