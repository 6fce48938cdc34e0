package database

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/ncruces/go-sqlite3/ext/fts5"
	"github.com/ncruces/go-sqlite3/ext/rtree"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// lockWait is how long a statement waits for another program's lock.
const lockWait = 2 * time.Second

type sqliteConn struct {
	db   *sqlite3.Conn
	path string
	file fs.FileInfo
	// guarding says that a user's statement is running, and refusal why the
	// authorizer stopped it.
	guarding bool
	refusal  error
	// effects is what the running statement does.
	effects sqliteEffects
	// orphans counts the rows that broke a foreign key before the transaction
	// first turned those off. It is nil if it has not.
	orphans map[reference]int64
}

func openSQLite(path string) (conn, error) {
	if !filepath.IsAbs(path) {
		return nil, api.Errorf(api.ErrInvalid, "sqlite: must be followed by a file's absolute path")
	}
	file, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, api.Errorf(api.ErrNotFound, "there is no database at %s\nFor a new one, make an empty file there.", phrase.Quote(path))
	} else if err != nil {
		return nil, err
	}
	if !file.Mode().IsRegular() {
		return nil, api.Errorf(api.ErrInvalid, "%s is not a file", phrase.Quote(path))
	}
	db, err := sqlite3.OpenFlags(path, sqlite3.OPEN_READWRITE)
	c := &sqliteConn{db: db, path: path, file: file}
	if err == nil {
		err = errors.Join(db.BusyTimeout(lockWait), db.SetAuthorizer(c.authorize), fts5.Register(db), rtree.Register(db), allowQuotedStrings(db))
	}
	if err == nil {
		db.PreUpdateHook(c.effects.noteRow)
		// Changes that spill from memory go into the user's file, and lock its readers out.
		err = db.Exec("PRAGMA foreign_keys = ON; PRAGMA cache_size = -65536; SELECT count(*) FROM sqlite_schema")
	}
	if err != nil {
		return nil, errors.Join(api.Errorf(api.ErrInvalid, "open %s: %w", phrase.Quote(path), c.explain(err)), db.Close())
	}
	return c, nil
}

// authorize is asked by SQLite about each thing that a statement will do.
func (c *sqliteConn) authorize(action sqlite3.AuthorizerActionCode, name, argument, third, _ string) sqlite3.AuthorizerReturnCode {
	c.effects.noteAction(action, name, argument, third)
	// With an argument, these only ask, or are rolled back like any change.
	harmless := func() bool {
		return slices.Contains([]string{
			"application_id", "defer_foreign_keys", "foreign_key_check", "foreign_key_list", "index_info", "index_list", "index_xinfo",
			"integrity_check", "quick_check", "table_info", "table_list", "table_xinfo", "user_version",
		}, strings.ToLower(name))
	}
	switch {
	case !c.guarding:
		return sqlite3.AUTH_OK
	case action == sqlite3.AUTH_TRANSACTION, action == sqlite3.AUTH_SAVEPOINT:
		c.refusal = ownTransaction()
	case action == sqlite3.AUTH_ATTACH:
		c.refusal = api.Errorf(api.ErrInvalid, "ATTACH would reach out of the sandbox\nMake a sandbox of that database too.")
	case action == sqlite3.AUTH_PRAGMA && argument != "" && !harmless():
		c.refusal = api.Errorf(api.ErrInvalid, "PRAGMA %s could not be rolled back\nSet it on the database itself.", phrase.Quote(name))
	default:
		return sqlite3.AUTH_OK
	}
	return sqlite3.AUTH_DENY
}

func (c *sqliteConn) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite3.AUTH) && c.refusal != nil:
		return c.refusal
	case errors.Is(err, sqlite3.BUSY):
		return api.Errorf(api.ErrBusy, "another connection has the database locked\nTry again when it has committed or rolled back.")
	case errors.Is(err, sqlite3.INTERRUPT):
		return context.Canceled
	}
	failure := &dbError{kind: api.ErrFailed, message: strings.TrimPrefix(strings.TrimPrefix(err.Error(), "sqlite3: "), "SQL logic error: ")}
	if strings.HasPrefix(failure.message, "no such module: ") {
		failure.kind = api.ErrUnsupported
		failure.detail = "snapfs's SQLite has FTS5 and R*Tree only. It cannot use another virtual table, nor write to a table whose trigger does.\n" +
			"Use sqlite3 for that statement, or move the index to FTS5."
	}
	return failure
}

func (c *sqliteConn) control(sql string) error { return c.explain(c.db.Exec(sql)) }
func (c *sqliteConn) inTransaction() bool      { return !c.db.GetAutocommit() }
func (c *sqliteConn) close() error             { return c.db.Close() }

// A SQLite session holds nothing that a rollback leaves.
func (c *sqliteConn) holdings(context.Context) (holdings, error) { return nil, nil }
func (c *sqliteConn) freeAllBut(holdings) error                  { return nil }
func (c *sqliteConn) resetSession() error                        { return nil }

func (c *sqliteConn) ping() error {
	if now, err := os.Stat(c.path); err != nil || !os.SameFile(now, c.file) {
		return errors.New(phrase.Quote(c.path) + " was removed or replaced")
	}
	return nil
}

func (c *sqliteConn) run(ctx context.Context, s statement, readOnly bool) (result, error) {
	out, before := newResult(), c.db.SetInterrupt(ctx)
	c.guarding, c.refusal = true, nil
	defer func() {
		c.guarding = false
		c.db.SetInterrupt(before)
	}()
	if on, ok := foreignKeysSwitch(s); ok {
		if readOnly {
			return out, notAQuery()
		}
		out.changed = true
		return out, c.switchForeignKeys(on)
	}
	if err := c.refuseQuotedStrings(s); err != nil {
		return out, err
	}
	c.effects = sqliteEffects{rows: map[sqliteTable]int64{}}
	stmt, rest, err := c.db.Prepare(s.text)
	whole := c.effects.whole
	if err != nil || stmt == nil {
		return out, c.explain(err)
	}
	defer stmt.Close()
	if len(parse(rest, false).words()) > 0 {
		return out, severalStatements()
	}
	words := s.words()
	out.changed = words[0] != "EXPLAIN" && (!stmt.ReadOnly() || words[0] == "PRAGMA" && slices.Contains(words, "="))
	if words[0] == "PRAGMA" && words[len(words)-1] == "JOURNAL_MODE" {
		out.changed = false // SQLite counts even asking as a write
	}
	if out.changed && readOnly {
		return out, notAQuery()
	}
	if out.changed && words[0] != "PRAGMA" {
		if err := c.refuseRollback(s); err != nil {
			return out, err
		}
	}
	if !out.changed {
		whole = wholeTable{}
	}
	if err := c.measure(&whole); err != nil {
		return out, err
	}
	total := c.db.TotalChanges()
	if err := collect(stmt, &out); err != nil {
		return out, err
	}
	if err := stmt.Err(); err != nil {
		return out, c.explain(err)
	}
	if c.db.TotalChanges() != total { // otherwise the count is an earlier statement's
		out.RowsAffected = c.db.Changes()
	}
	out.rowsChanged, err = c.rowsChanged(ctx, whole, out.RowsAffected)
	return out, err
}

// refuseRollback looks for a way to fail that rolls back the whole transaction.
// That may be written in the statement, in a table or in a trigger, so it
// searches the compiled program, which has them all.
func (c *sqliteConn) refuseRollback(s statement) error {
	const opcode, p2, p5, rollback = 1, 3, 6, 1
	first := s.tokens[max(0, slices.IndexFunc(s.tokens, func(t token) bool { return t.kind == word }))]
	found := false
	err := c.query("EXPLAIN "+s.text[first.start:], func(row *sqlite3.Stmt) {
		op := row.ColumnText(opcode)
		found = found || strings.HasPrefix(op, "Halt") && row.ColumnInt(p2) == rollback || op == "VUpdate" && row.ColumnInt(p5) == rollback
	})
	if found {
		return api.Errorf(api.ErrInvalid,
			"the statement could end the transaction, by OR ROLLBACK, a table's ON CONFLICT ROLLBACK or a trigger's RAISE(ROLLBACK)\nWrite INSERT OR ABORT or UPDATE OR ABORT, and have triggers RAISE(ABORT).")
	}
	return err
}

func collect(stmt *sqlite3.Stmt, out *result) error {
	for i := range stmt.ColumnCount() {
		out.Columns = append(out.Columns, stmt.ColumnName(i))
	}
	for stmt.Step() {
		row := make([]any, stmt.ColumnCount())
		for i := range row {
			switch stmt.ColumnType(i) {
			case sqlite3.INTEGER:
				row[i] = stmt.ColumnInt64(i)
			case sqlite3.FLOAT:
				row[i] = floatValue(stmt.ColumnFloat(i))
			case sqlite3.TEXT:
				row[i] = textValue(stmt.ColumnRawText(i))
			case sqlite3.BLOB:
				row[i] = blobValue(stmt.ColumnRawBlob(i))
			}
		}
		if err := out.add(row); err != nil {
			return err
		}
	}
	return nil
}
