// Package choosing tests hunks, the options of a diff, and comparing and taking
// between sandboxes.
package choosing
