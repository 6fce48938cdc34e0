package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/strategy"
)

// Refs and checkpoints' ids are stored, so they are kept small.
const (
	maxRef = 64 << 10
	maxID  = 1024
)

// wireRef is a [strategy.SandboxRef] whose paths survive JSON.
type wireRef struct {
	ID         string          `json:"id"`
	ResourceID rawtext.Text    `json:"resource_id"`
	Source     rawtext.Text    `json:"source"`
	Path       rawtext.Text    `json:"path"`
	State      json.RawMessage `json:"state,omitempty"`
}

func toWire(ref strategy.SandboxRef) wireRef {
	return wireRef{ref.ID, rawtext.Text(ref.ResourceID), rawtext.Text(ref.Source), rawtext.Text(ref.Path), ref.State}
}

func parseRef(raw json.RawMessage, resourceID, source string) (none strategy.SandboxRef, _ error) {
	if len(raw) > maxRef {
		return none, fmt.Errorf("the ref is larger than %d KiB", maxRef>>10)
	}
	var w wireRef
	if err := decode(raw, &w); err != nil {
		return none, err
	}
	if err := checkID(w.ID); err != nil {
		return none, err
	}
	dir := string(w.Path)
	if dir != "" {
		if info, err := os.Stat(dir); !filepath.IsAbs(dir) || err != nil || !info.IsDir() {
			return none, fmt.Errorf("the path %s is not the absolute path of a directory", excerpt(dir))
		}
		dir = filepath.Clean(dir)
	}
	// A plugin may give its own source, such as one with the password taken out.
	return strategy.SandboxRef{ID: w.ID, ResourceID: resourceID, Source: cmp.Or(string(w.Source), source), Path: dir, State: w.State}, nil
}

func checkID(id string) error {
	if id == "" || len(id) > maxID || strings.ContainsFunc(id, unicode.IsControl) {
		return fmt.Errorf("its id, %s, must be 1 to %d bytes of plain text", excerpt(id), maxID)
	}
	return nil
}

func parseDiff(raw json.RawMessage, ref strategy.SandboxRef) (none strategy.DiffView, _ error) {
	var w struct {
		Changes []json.RawMessage `json:"changes"`
	}
	if err := decode(raw, &w); err != nil {
		return none, err
	}
	// Taking this for "no changes" would let a sandbox be removed with its work.
	if w.Changes == nil {
		return none, errors.New("it has no list of changes")
	}
	changes := []strategy.Change{}
	for _, raw := range w.Changes {
		c, err := parseChange(raw, ref)
		if err != nil {
			return none, err
		}
		changes = append(changes, c)
	}
	if !slices.ContainsFunc(changes, func(c strategy.Change) bool { return c.Status == strategy.Executed }) {
		slices.SortStableFunc(changes, func(a, b strategy.Change) int { return strings.Compare(a.Path, b.Path) })
	}
	return strategy.DiffView{Changes: changes}, nil
}

func parseChange(raw json.RawMessage, ref strategy.SandboxRef) (none strategy.Change, _ error) {
	var w struct {
		strategy.Change
		Path    rawtext.Text `json:"path"`
		OldPath rawtext.Text `json:"old_path"`
	}
	if err := decode(raw, &w); err != nil {
		return none, err
	}
	c := w.Change
	c.Path, c.OldPath = string(w.Path), string(w.OldPath)
	switch c.Location {
	case "", strategy.InWorkspace, strategy.InContainer, strategy.InDatabase:
	default:
		return none, fmt.Errorf("the location %s is not workspace, container or database", excerpt(c.Location))
	}
	paths := []string{c.Path}
	switch c.Status {
	case strategy.Executed:
		if c.Statement == "" {
			return none, errors.New("an executed change has no statement")
		}
		return c, nil
	case strategy.Renamed:
		paths = append(paths, c.OldPath)
	case strategy.Added, strategy.Modified, strategy.Deleted, strategy.TypeChanged:
		c.OldPath = ""
	default:
		return none, fmt.Errorf("the status %s is not added, modified, deleted, renamed, type_changed or executed", excerpt(c.Status))
	}
	for _, name := range paths {
		inside := name
		if c.Location == strategy.InContainer {
			inside = strings.TrimPrefix(name, "/")
		}
		if name == "" || checkInside(ref, inside) != nil || ref.Path != "" && (inside == "." || path.Clean(inside) != inside) {
			return none, fmt.Errorf("the path %s is not a clean path from the sandbox's root", excerpt(name))
		}
	}
	return c, nil
}
