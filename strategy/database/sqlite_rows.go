package database

import (
	"context"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// This file counts the rows that a statement changes in SQLite. SQLite's own
// figure leaves out cascades, triggers, REPLACE and whole tables.

type sqliteTable struct{ schema, name string }

// sqliteEffects gathers what SQLite's callbacks tell of one statement.
type sqliteEffects struct {
	rows  map[sqliteTable]int64
	whole wholeTable
}

// wholeTable is a table that a statement makes, drops or takes a column from.
// All its rows change, and SQLite announces none of them.
type wholeTable struct {
	sqliteTable
	action sqlite3.AuthorizerActionCode
	// existed and rows are from before the statement.
	existed bool
	rows    int64
}

func (e *sqliteEffects) noteRow(row sqlite3.PreUpdateData) {
	if e.rows != nil {
		e.rows[sqliteTable{row.Schema, row.Table}]++
	}
}

// noteAction takes the arguments of an authorizer.
func (e *sqliteEffects) noteAction(action sqlite3.AuthorizerActionCode, first, second, third string) {
	switch action {
	case sqlite3.AUTH_CREATE_TABLE, sqlite3.AUTH_CREATE_TEMP_TABLE, sqlite3.AUTH_CREATE_VTABLE,
		sqlite3.AUTH_DROP_TABLE, sqlite3.AUTH_DROP_TEMP_TABLE, sqlite3.AUTH_DROP_VTABLE:
		if !isSQLitesOwn(first) {
			e.whole = wholeTable{sqliteTable: sqliteTable{third, first}, action: action}
		}
	case sqlite3.AUTH_ALTER_TABLE:
		if droppedColumn := third; droppedColumn != "" {
			e.whole = wholeTable{sqliteTable: sqliteTable{first, second}, action: action}
		}
	}
}

func isSQLitesOwn(table string) bool { return strings.HasPrefix(table, "sqlite_") }

func (w wholeTable) isCreated() bool {
	return w.action == sqlite3.AUTH_CREATE_TABLE || w.action == sqlite3.AUTH_CREATE_TEMP_TABLE
}

// measure looks at a table before the statement runs.
func (c *sqliteConn) measure(w *wholeTable) (err error) {
	switch {
	case w.name == "", w.action == sqlite3.AUTH_CREATE_VTABLE:
	case w.isCreated():
		w.existed, err = c.isListed(w.sqliteTable, "TRUE")
	case w.action == sqlite3.AUTH_DROP_VTABLE:
		// An index that keeps no content may be unable to list rows, and has none to lose.
		w.rows, _ = c.count(w.sqliteTable)
	default:
		w.rows, err = c.count(w.sqliteTable)
	}
	return err
}

// rowsChanged sums up the statement that has just run. direct is SQLite's own
// figure, the only one that covers virtual tables.
func (c *sqliteConn) rowsChanged(ctx context.Context, whole wholeTable, direct int64) (int64, error) {
	var others int64
	for table, rows := range c.effects.rows {
		if table == whole.sqliteTable || isSQLitesOwn(table.name) {
			continue
		}
		// A virtual table keeps its index in shadow tables, named TABLE_SOMETHING.
		if strings.Contains(table.name, "_") {
			if shadow, err := c.isListed(table, "type = 'shadow'"); err != nil {
				return 0, err
			} else if shadow {
				continue
			}
		}
		others += rows
	}
	switch {
	case whole.name == "":
		return max(others, direct), nil
	case whole.isCreated() && !whole.existed:
		return c.count(whole.sqliteTable)
	case whole.action == sqlite3.AUTH_DROP_TABLE && others > 0:
		notify.Notef(ctx, "warning: dropping %s also changed %s of other tables, through foreign keys\n"+
			"To rebuild a table without that, restore the step before this one and run PRAGMA foreign_keys = OFF first.",
			phrase.Quote(whole.name), phrase.Count(int(others), "row"))
	}
	return whole.rows + others, nil
}

func (c *sqliteConn) count(t sqliteTable) (rows int64, err error) {
	sql := "SELECT count(*) FROM " + sqlite3.QuoteIdentifier(t.schema) + "." + sqlite3.QuoteIdentifier(t.name)
	err = c.query(sql, func(row *sqlite3.Stmt) { rows = row.ColumnInt64(0) })
	return rows, err
}

// isListed reports whether t exists, and meets a condition on PRAGMA table_list.
func (c *sqliteConn) isListed(t sqliteTable, condition string) (found bool, err error) {
	sql := "SELECT 1 FROM pragma_table_list(" + sqlite3.Quote(t.name) + ") WHERE schema = " + sqlite3.Quote(t.schema) + " AND " + condition
	err = c.query(sql, func(*sqlite3.Stmt) { found = true })
	return found, err
}

// query runs a query of snapfs's own.
func (c *sqliteConn) query(sql string, each func(row *sqlite3.Stmt)) error {
	stmt, _, err := c.db.Prepare(sql)
	if err != nil {
		return c.explain(err)
	}
	defer stmt.Close()
	for stmt.Step() {
		each(stmt)
	}
	return c.explain(stmt.Err())
}
