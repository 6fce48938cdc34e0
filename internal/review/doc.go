// Package review serves the page of "snapfs review". It is a client of the API like
// any other, and keeps no state of its own.
//
// The page is in web/: plain modules with type annotations, which are embedded as they
// are. It makes the calls that calls.go lists, each a POST of JSON, and listens to one
// stream of events. All that a user wrote reaches it inside JSON, and never as a page.
package review
