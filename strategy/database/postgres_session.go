package database

import (
	"cmp"
	"context"
	"slices"
)

// This file frees what belongs to a PostgreSQL session and not to its
// transaction, so that no ROLLBACK takes it back.

// holdingsQuery gives, for each advisory lock and prepared statement, the
// statement that frees it. A lock has one key of 64 bits or two of 32.
const holdingsQuery = `SELECT pg_catalog.format('SELECT pg_catalog.pg_advisory_unlock%s(%s)',
		CASE mode WHEN 'ShareLock' THEN '_shared' END,
		CASE objsubid WHEN 1 THEN pg_catalog.quote_literal((classid::int8 << 32) | objid::int8)
			ELSE pg_catalog.format('%L, %L', classid::int4, objid::int4) END)
	FROM pg_catalog.pg_locks WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid()
	UNION ALL SELECT pg_catalog.format('DEALLOCATE %I', name) FROM pg_catalog.pg_prepared_statements WHERE from_sql`

func (c postgresConn) holdings(ctx context.Context) (holdings, error) {
	rows, err := c.query(ctx, holdingsQuery)
	var held holdings
	for _, row := range rows {
		held = append(held, string(row[0]))
	}
	return held, err
}

func (c postgresConn) freeAllBut(kept holdings) (err error) {
	if c.inTransaction() {
		// A failure here, as by the user's statement_timeout, must not end the transaction.
		if err := c.control(statementSavepoint); err != nil {
			return err
		}
		defer func() { err = cmp.Or(c.control(undoStatement), err) }()
	}
	ctx, cancel := context.WithTimeout(context.Background(), controlWait)
	defer cancel()
	held, err := c.holdings(ctx)
	if err != nil {
		return err
	}
	for _, free := range held {
		// A lock is held until it has been freed as often as it was taken.
		for again := !slices.Contains(kept, free); again; {
			rows, err := c.query(ctx, free)
			if err != nil {
				return err
			}
			again = len(rows) == 1 && string(rows[0][0]) == "t"
		}
	}
	return nil
}

func (c postgresConn) resetSession() error { return c.control("DISCARD ALL") }
