package database

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// This file counts the rows that a statement changes in PostgreSQL. The server's
// own figure leaves out cascades, triggers, functions and whole tables.

// postgresTable is a table at one moment.
type postgresTable struct {
	name string // quoted, with its schema
	// storage changes when the table is emptied, is rewritten or loses a column.
	storage string
	// written counts the rows that this connection inserted, updated and deleted.
	written int64
	// countable says that the user may lock the table and see all its rows.
	countable bool
}

// tablesQuery lists the user's tables. Its blank takes an expression that adds
// to their storage.
const tablesQuery = `SELECT c.oid, pg_catalog.format('%%I.%%I', n.nspname, c.relname), pg_catalog.concat(c.relfilenode, ' ', %s),
	pg_catalog.pg_stat_get_xact_tuples_inserted(c.oid) + pg_catalog.pg_stat_get_xact_tuples_updated(c.oid) + pg_catalog.pg_stat_get_xact_tuples_deleted(c.oid),
	pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
		AND pg_catalog.has_table_privilege(c.oid, 'TRUNCATE') AND NOT pg_catalog.row_security_active(c.oid)
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind = 'r' AND n.nspname NOT IN ('pg_catalog', 'information_schema')`

const droppedColumns = "(SELECT pg_catalog.count(*) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attisdropped)"

// tables returns the tables by their object ids. Looking at their columns is
// slow, so it is done only for the statements that drop any.
func (c postgresConn) tables(ctx context.Context, verb string) (map[string]postgresTable, error) {
	columns := "0"
	if verb == "ALTER" || verb == "DROP" {
		columns = droppedColumns
	}
	rows, err := c.query(ctx, fmt.Sprintf(tablesQuery, columns))
	if err != nil {
		return nil, err
	}
	tables := make(map[string]postgresTable, len(rows))
	for _, row := range rows {
		written, err := strconv.ParseInt(string(row[3]), 10, 64)
		if err != nil {
			return nil, err
		}
		tables[string(row[0])] = postgresTable{name: string(row[1]), storage: string(row[2]), written: written, countable: string(row[4]) == "t"}
	}
	return tables, nil
}

// executeCounting is execute for a statement that may change rows. It runs
// inside the statement's savepoint.
func (c postgresConn) executeCounting(ctx context.Context, s statement) (out result, err error) {
	verb := s.words()[0]
	before, err := c.tables(ctx, verb)
	if err != nil {
		return out, err
	}
	if out, err = c.execute(ctx, s.text); err != nil {
		return out, err
	}
	after, err := c.tables(ctx, verb)
	if err != nil {
		return out, err
	}
	for id, table := range after {
		out.rowsChanged += max(0, table.written-before[id].written)
	}
	replaced, err := c.replacedTables(ctx, before, after)
	if err != nil || len(replaced) == 0 {
		return out, err
	}
	rows, err := c.countReplaced(ctx, s, replaced)
	out.rowsChanged += rows
	return out, err
}

// replacedTables returns the tables that have gone or got other storage by this
// connection's doing, which its locks tell.
func (c postgresConn) replacedTables(ctx context.Context, before, after map[string]postgresTable) (replaced []postgresTable, err error) {
	changed := maps.Clone(before)
	maps.DeleteFunc(changed, func(id string, table postgresTable) bool { return after[id].storage == table.storage })
	if len(changed) == 0 {
		return nil, nil
	}
	locked, err := c.query(ctx, "SELECT relation FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation' AND mode = 'AccessExclusiveLock'")
	for _, row := range locked {
		if table, ok := changed[string(row[0])]; ok {
			replaced = append(replaced, table)
		}
	}
	return replaced, err
}

// countReplaced counts the rows that tables had before s, which has just run.
func (c postgresConn) countReplaced(ctx context.Context, s statement, tables []postgresTable) (int64, error) {
	switch s.words()[0] {
	case "CLUSTER": // it only moves rows
		return 0, nil
	case "ALTER":
		return c.count(ctx, tables)
	case "DROP", "TRUNCATE":
		// Only running it tells which tables it reaches, and then their rows are gone.
		if err := c.control("ROLLBACK TO " + statementSavepoint); err != nil {
			return 0, err
		}
		rows, err := c.count(ctx, tables)
		if err != nil {
			return 0, err
		}
		_, err = c.execute(ctx, s.text)
		return rows, err
	}
	// A function may do anything, so it is never run twice.
	warnUncounted(ctx, tables)
	return 0, nil
}

// count locks tables and sums their rows.
func (c postgresConn) count(ctx context.Context, tables []postgresTable) (total int64, err error) {
	var uncounted []postgresTable
	for _, table := range tables {
		if !table.countable {
			uncounted = append(uncounted, table)
			continue
		}
		if _, err := c.query(ctx, "LOCK TABLE ONLY "+table.name); err != nil {
			return 0, err
		}
		answer, err := c.query(ctx, "SELECT pg_catalog.count(*) FROM ONLY "+table.name)
		if err != nil {
			return 0, err
		}
		rows, err := strconv.ParseInt(string(answer[0][0]), 10, 64)
		if err != nil {
			return 0, err
		}
		total += rows
	}
	warnUncounted(ctx, uncounted)
	return total, nil
}

func warnUncounted(ctx context.Context, tables []postgresTable) {
	if len(tables) == 0 {
		return
	}
	var names []string
	for _, table := range tables {
		names = append(names, phrase.Quote(table.name))
	}
	slices.Sort(names)
	notify.Notef(ctx, "warning: the statement dropped, emptied or rewrote %s, whose rows the diff cannot count", strings.Join(names, ", "))
}

// query runs a statement of snapfs's own, and returns its rows as text.
func (c postgresConn) query(ctx context.Context, sql string) ([][][]byte, error) {
	answer := c.pg.ExecParams(ctx, sql, nil, nil, nil, nil).Read()
	return answer.Rows, explainPostgres(ctx, answer.Err)
}
