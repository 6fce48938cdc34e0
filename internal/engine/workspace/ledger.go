package workspace

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
	"github.com/snapfs-go/snapfs/strategy"
)

// A ledger is the tree of a sandbox that is not a directory: a file for each
// uncommitted change, holding it as JSON. What a checkpoint changed is then the
// difference of two trees, as everywhere else.

func writeLedger(trees *snapshot.Store, changes []strategy.Change) (snapshot.Entry, error) {
	files := map[string]snapshot.Entry{}
	for i, c := range changes {
		data, err := json.Marshal(c)
		if err != nil {
			return snapshot.Entry{}, err
		}
		name := cas.Sum([]byte(c.Path)).String()
		if c.Status == strategy.Executed {
			name = fmt.Sprintf("%012d", i) // Statements repeat, and their order counts.
		}
		files[name], err = trees.WriteFile(snapshot.Entry{Type: snapshot.TypeFile, Perm: 0o644}, bytes.NewReader(data))
		if err != nil {
			return snapshot.Entry{}, err
		}
	}
	return trees.Edit(record.EmptyTree, files)
}

// LedgerChanges lists the changes between two ledgers, at or below paths if there
// are any. An entry that only before has was taken back, and is listed first.
func LedgerChanges(trees *snapshot.Store, before, after snapshot.Entry, paths []string) ([]api.Change, error) {
	var reverted, made []strategy.Change
	err := trees.DiffDir(before, after, func(a, b snapshot.Entry) error {
		old, err := readLedger(trees, a)
		if err != nil {
			return err
		}
		if a.Exists() && (!b.Exists() || old.Status == strategy.Executed) {
			old.Status = api.Reverted
			reverted = append(reverted, old)
		}
		c, err := readLedger(trees, b)
		if b.Exists() {
			made = append(made, c)
		}
		return err
	})
	sortByPath(reverted)
	sortByPath(made)
	return describeChanges(changesAt(paths, append(reverted, made...))), err
}

// sortByPath leaves a list with statements alone, since their order counts.
func sortByPath(changes []strategy.Change) {
	if !slices.ContainsFunc(changes, func(c strategy.Change) bool { return c.Statement != "" }) {
		slices.SortFunc(changes, func(a, b strategy.Change) int { return strings.Compare(a.Path, b.Path) })
	}
}

// changesAt returns the changes at or below paths, or all if there are none.
func changesAt(paths []string, changes []strategy.Change) []strategy.Change {
	chosen := func(path string) bool {
		return slices.ContainsFunc(paths, func(dir string) bool { return snapshot.Within(path, dir) })
	}
	return slices.DeleteFunc(slices.Clone(changes), func(c strategy.Change) bool {
		return len(paths) > 0 && !chosen(c.Path) && (c.OldPath == "" || !chosen(c.OldPath))
	})
}

func readLedger(trees *snapshot.Store, e snapshot.Entry) (c strategy.Change, err error) {
	if e.Exists() {
		err = json.NewDecoder(trees.Open(e)).Decode(&c)
	}
	return c, err
}

// describeChanges turns a strategy's changes into those of the API.
func describeChanges(changes []strategy.Change) []api.Change {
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

// WriteLedgerChanges writes what a ledger has in place of a patch: statements as
// a script, and a line for each other change.
func WriteLedgerChanges(w io.Writer, changes []api.Change) error {
	var b bytes.Buffer
	for _, c := range changes {
		switch statement := strings.TrimRight(c.Statement, "; \t\r\n"); {
		case c.Rows == nil:
			fmt.Fprintf(&b, "%s %s\n", c.Status, phrase.Quote(c.Path))
		case c.Status == api.Reverted:
			fmt.Fprintf(&b, "-- taken back: %s\n", strings.ReplaceAll(statement, "\n", "\n-- "))
		default:
			if strings.Contains(statement[strings.LastIndex(statement, "\n")+1:], "--") {
				statement += "\n" // The comment would swallow the semicolon.
			}
			fmt.Fprintf(&b, "-- %s\n%s;\n", phrase.Count(int(*c.Rows), "row"), statement)
		}
	}
	_, err := b.WriteTo(w)
	return err
}
