// Package runner tests snapfs against the runner protocol in both directions: as
// the strategy of a stand-in runner, and as the host of a class written for one.
package runner
