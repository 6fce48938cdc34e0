package mounttab

import (
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

const (
	sandboxPrefix = "snapfs"
	runPrefix     = "snapfs-run"
	// maxStore keeps a label within the page that the kernel allows it.
	maxStore = 2048
)

// Label says which sandbox, of which store, stands at a mount's place. It is
// written as the mount's source, where a process can read it even if its
// environment has been stripped.
type Label struct {
	Sandbox string
	// Store is a path that leads to the store, or "" if the label does not tell.
	Store string
	// Run marks the place where "snapfs run" shows a sandbox in place of its
	// source. Outside the run, that path leads to the real files.
	Run bool
}

// Source returns the label as PREFIX:SANDBOX:STORE. The store is escaped as in
// the query of a URL, except for its slashes.
func (l Label) Source() string {
	prefix := sandboxPrefix
	if l.Run {
		prefix = runPrefix
	}
	store := strings.ReplaceAll(url.QueryEscape(l.Store), "%2F", "/")
	if len(store) > maxStore {
		store = ""
	}
	return prefix + ":" + l.Sandbox + ":" + store
}

// parseLabel returns the zero Label for a mount that snapfs did not make.
func parseLabel(kind, source string) Label {
	prefix, rest, _ := strings.Cut(source, ":")
	isRun := prefix == runPrefix && kind == "tmpfs"
	isSandbox := prefix == sandboxPrefix && kind == Snapfs
	if !isRun && !isSandbox {
		return Label{}
	}
	sandbox, escaped, _ := strings.Cut(rest, ":")
	store, _ := url.QueryUnescape(escaped) // a malformed one tells nothing
	return Label{Sandbox: sandbox, Store: store, Run: isRun}
}

// Holding returns the innermost labelled mount that holds dir. Among several at
// one place, the label of the latest run counts.
func Holding(mounts []Mount, dir string) (found Mount, ok bool) {
	for _, m := range mounts {
		if m.Sandbox == "" || !abspath.Within(dir, m.Point) {
			continue
		}
		if len(m.Point) > len(found.Point) || m.Point == found.Point && (m.Run || !found.Run) {
			found, ok = m, true
		}
	}
	return found, ok
}

// InnermostRun returns the label of the latest run whose mounts these are.
func InnermostRun(mounts []Mount) (Mount, bool) {
	for _, m := range slices.Backward(mounts) {
		if m.Run {
			return m, true
		}
	}
	return Mount{}, false
}

// InStore reports whether the label names the store at dir.
func (l Label) InStore(dir string) bool {
	if l.Store == dir {
		return true
	}
	named, err := os.Stat(l.Store)
	if err != nil {
		return false
	}
	store, err := os.Stat(dir)
	return err == nil && os.SameFile(named, store)
}
