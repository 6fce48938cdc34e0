// Package review tests the review page in a real browser, against a real daemon. The
// browser's side of each test is a script for Node's test runner, in testdata.
package review
