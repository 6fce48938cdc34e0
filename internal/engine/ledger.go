package engine

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// A ledger is the tree of a sandbox that is not a directory: a file for each
// uncommitted change, holding it as JSON. What a checkpoint changed is then the
// difference of two trees, as everywhere else.

var emptyTree = snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}

// hasLedger reports whether the sandbox's trees are ledgers.
func (s *sandbox) hasLedger() bool { return s.delegate() != nil && s.path() == "" }

func (s *sandbox) writeLedger(changes []strategy.Change) (snapshot.Entry, error) {
	files := map[string]snapshot.Entry{}
	for i, c := range changes {
		data, err := json.Marshal(c)
		if err != nil {
			return snapshot.Entry{}, err
		}
		name := cas.Sum([]byte(c.Path)).String()
		if c.Status == strategy.Executed {
			name = fmt.Sprintf("%012d", i) // statements repeat, and their order counts
		}
		if files[name], err = s.trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}, bytes.NewReader(data)); err != nil {
			return snapshot.Entry{}, err
		}
	}
	return s.trees.Edit(emptyTree, files)
}

// ledgerChanges lists what after has and before lacks, at or below paths if
// there are any. What only before has was taken back, and is listed first.
func (s *sandbox) ledgerChanges(before, after snapshot.Entry, paths []string) ([]api.Change, error) {
	var reverted, made []strategy.Change
	err := s.trees.DiffDir(before, after, func(a, b snapshot.Entry) error {
		old, err := s.readLedger(a)
		if err != nil {
			return err
		}
		if a.Exists() && (!b.Exists() || old.Status == strategy.Executed) {
			old.Status = api.Reverted
			reverted = append(reverted, old)
		}
		c, err := s.readLedger(b)
		if b.Exists() {
			made = append(made, c)
		}
		return err
	})
	sortByPath(reverted)
	sortByPath(made)
	return fromStrategy(changesAt(paths, append(reverted, made...))), err
}

// sortByPath leaves a list with statements alone, since their order counts.
func sortByPath(changes []strategy.Change) {
	if !slices.ContainsFunc(changes, func(c strategy.Change) bool { return c.Statement != "" }) {
		slices.SortFunc(changes, func(a, b strategy.Change) int { return strings.Compare(a.Path, b.Path) })
	}
}

// changesAt returns the changes at or below paths, or all if there are none.
func changesAt(paths []string, changes []strategy.Change) []strategy.Change {
	return slices.DeleteFunc(slices.Clone(changes), func(c strategy.Change) bool {
		return len(paths) > 0 && !withinAny(c.Path, paths) && (c.OldPath == "" || !withinAny(c.OldPath, paths))
	})
}

func (s *sandbox) readLedger(e snapshot.Entry) (c strategy.Change, err error) {
	if e.Exists() {
		err = json.NewDecoder(s.trees.Open(e)).Decode(&c)
	}
	return c, err
}

func fromStrategy(changes []strategy.Change) []api.Change {
	out := make([]api.Change, len(changes))
	for i, c := range changes {
		out[i] = api.Change{
			Status: string(c.Status), Location: string(cmp.Or(c.Location, strategy.InWorkspace)), Ignored: c.Ignored,
			Statement: c.Statement,
		}
		if c.Statement != "" {
			out[i].Rows = &c.Rows
		}
		out[i].SetPaths(c.Path, c.OldPath)
	}
	return out
}

// writeLedgerChanges stands in for a patch: statements as a script, and other
// changes a line each.
func writeLedgerChanges(w io.Writer, changes []api.Change) error {
	var b bytes.Buffer
	for _, c := range changes {
		switch statement := strings.TrimRight(c.Statement, "; \t\r\n"); {
		case c.Rows == nil:
			fmt.Fprintf(&b, "%s %s\n", c.Status, phrase.Quote(c.Path))
		case c.Status == api.Reverted:
			fmt.Fprintf(&b, "-- taken back: %s\n", strings.ReplaceAll(statement, "\n", "\n-- "))
		default:
			if strings.Contains(statement[strings.LastIndex(statement, "\n")+1:], "--") {
				statement += "\n" // or a comment would swallow the semicolon
			}
			fmt.Fprintf(&b, "-- %s\n%s;\n", phrase.Count(int(*c.Rows), "row"), statement)
		}
	}
	_, err := b.WriteTo(w)
	return err
}
