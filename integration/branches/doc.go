// Package branches tests "commit --branch", and what snapfs says of git's work,
// through the built programs.
package branches
