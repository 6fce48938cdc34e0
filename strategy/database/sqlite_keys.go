package database

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/strategy"
)

// SQLite's way to rebuild a table begins with PRAGMA foreign_keys = OFF, or else
// dropping the old table deletes the rows that refer to it. Inside a transaction
// SQLite ignores that pragma, so this file carries it out.

// foreignKeysPragma matches the words of that statement, and captures its value.
var foreignKeysPragma = regexp.MustCompile(`^PRAGMA (?:MAIN \. )?FOREIGN_KEYS [=(] ['"]?(ON|1|YES|TRUE|OFF|0|NO|FALSE)['"]?(?: \))?$`)

// foreignKeysSwitch reports whether s turns foreign keys on or off.
func foreignKeysSwitch(s statement) (on, ok bool) {
	match := foreignKeysPragma.FindStringSubmatch(strings.Join(s.words(), " "))
	if match == nil {
		return false, false
	}
	return slices.Contains([]string{"ON", "1", "YES", "TRUE"}, match[1]), true
}

// reference names the two tables of a foreign key.
type reference struct{ child, parent string }

func (c *sqliteConn) switchForeignKeys(on bool) (err error) {
	if !on && c.orphans == nil {
		if c.orphans, err = c.countOrphans(); err != nil {
			return err
		}
	}
	_, err = c.db.Config(sqlite3.DBCONFIG_ENABLE_FKEY, on)
	return c.explain(err)
}

// countOrphans counts the rows whose parent is missing.
func (c *sqliteConn) countOrphans() (map[reference]int64, error) {
	orphans := map[reference]int64{}
	err := c.query("PRAGMA foreign_key_check", func(row *sqlite3.Stmt) {
		const child, parent = 0, 2
		orphans[reference{row.ColumnText(child), row.ColumnText(parent)}]++
	})
	if err != nil {
		return nil, err
	}
	return orphans, nil
}

func (c *sqliteConn) reset(remaining []strategy.Change) error {
	if c.orphans == nil {
		return nil
	}
	enforced, everOff := true, false
	for _, change := range remaining {
		if on, ok := foreignKeysSwitch(parse(change.Statement, false)); ok {
			enforced, everOff = on, everOff || !on
		}
	}
	if !everOff {
		c.orphans = nil
	}
	return c.switchForeignKeys(enforced)
}

// rehearse refuses what broke foreign keys while they were off. Nothing else
// needs it: SQLite keeps a transaction that it cannot commit.
func (c *sqliteConn) rehearse(ctx context.Context) error {
	if c.orphans == nil {
		return nil
	}
	defer c.db.SetInterrupt(c.db.SetInterrupt(ctx))
	orphans, err := c.countOrphans()
	if err != nil {
		return err
	}
	var broken []string
	for ref, rows := range orphans {
		if more := rows - c.orphans[ref]; more > 0 {
			broken = append(broken, phrase.Count(int(more), "row")+" of "+phrase.Quote(ref.child)+" without a row in "+phrase.Quote(ref.parent))
		}
	}
	if len(broken) == 0 {
		return nil
	}
	slices.Sort(broken)
	return api.Errorf(api.ErrFailed, "foreign keys were off, and the statements leave %s\nPRAGMA foreign_key_check lists them. Mend or delete them, and commit again.",
		strings.Join(broken, ", "))
}
