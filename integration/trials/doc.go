// Package trials tests blame, and the commands that work in throw-away forks:
// run --at, bisect and commit --check.
package trials
