package database

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/strategy"
)

// How long a server may take before it counts as out of reach.
const (
	connectWait = 15 * time.Second
	cancelWait  = 10 * time.Second
	controlWait = 5 * time.Minute
)

type postgresConn struct{ pg *pgconn.PgConn }

// publicURL returns what may be stored of an address. A password with a
// character that was not escaped spills into other parts, so that is refused.
func publicURL(address string) (string, error) {
	bad := api.Errorf(api.ErrInvalid,
		"the address is malformed\nWrite postgres://USER:PASSWORD@HOST:PORT/DATABASE?NAME=VALUE, with %%-escapes for any of @ / ? # & %% in its parts.")
	u, err := url.Parse(address)
	if err != nil || u.Opaque != "" || strings.Contains(address, "#") || strings.Contains(u.EscapedPath()+u.RawQuery, "@") {
		return "", bad
	}
	var kept []string
	for pair := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		name, _, ok := strings.Cut(pair, "=")
		if !ok {
			return "", bad
		}
		if slices.Contains([]string{"host", "hostaddr", "port", "user", "dbname", "service", "sslmode"}, name) {
			kept = append(kept, pair)
		}
	}
	if u.RawQuery = strings.Join(kept, "&"); u.User != nil {
		u.User = url.User(u.User.Username())
	}
	return u.String(), nil
}

func openPostgres(ctx context.Context, address string) (_ conn, public string, err error) {
	if public, err = publicURL(address); err != nil {
		return nil, "", err
	}
	config, err := postgresConfig(address, public)
	if err != nil {
		return nil, "", err
	}
	// By default a cancelled statement would cost the connection, and so the sandbox.
	config.BuildContextWatcherHandler = func(pg *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: pg, DeadlineDelay: cancelWait}
	}
	pg, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, "", api.Errorf(api.ErrUnavailable, "%v", err)
	}
	return postgresConn{pg}, public, nil
}

func explainPostgres(ctx context.Context, err error) error {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	const syntaxError, readOnly = "42601", "25006"
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case !ok:
		return err
	case failure.Code == syntaxError && failure.Routine == "exec_parse_message":
		return severalStatements()
	}
	out := &dbError{kind: api.ErrFailed, message: failure.Message, detail: strings.TrimSpace(failure.Detail + "\n" + failure.Hint)}
	if failure.Code == readOnly {
		out.kind = api.ErrInvalid
	}
	return out
}

func (c postgresConn) control(sql string) error {
	ctx, cancel := context.WithTimeout(context.Background(), controlWait)
	defer cancel()
	return explainPostgres(ctx, c.pg.Exec(ctx, sql).Close())
}

func (c postgresConn) inTransaction() bool { return !c.pg.IsClosed() && c.pg.TxStatus() != 'I' }
func (c postgresConn) ping() error         { return c.control("-- ping") }

// reset has nothing to do: a rollback takes back what SET did.
func (c postgresConn) reset([]strategy.Change) error { return nil }

func (c postgresConn) rehearse(ctx context.Context) error {
	return explainPostgres(ctx, c.pg.Exec(ctx, "SET CONSTRAINTS ALL IMMEDIATE").Close())
}

func (c postgresConn) close() error {
	ctx, cancel := context.WithTimeout(context.Background(), cancelWait)
	defer cancel()
	if c.inTransaction() {
		// So that its locks are free on return. Closing rolls back in any case.
		_ = c.pg.Exec(ctx, "ROLLBACK").Close()
	}
	_ = c.pg.Close(ctx) // it fails only if the connection is gone already
	return nil
}

func (c postgresConn) run(ctx context.Context, s statement, readOnly bool) (out result, err error) {
	words := s.words()
	has := func(names ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(names, w) })
	}
	if words[0] == "COPY" && has("STDIN", "STDOUT") {
		return out, api.Errorf(api.ErrInvalid, "COPY has no standard streams here\nUse INSERT or SELECT.")
	}
	query := slices.Contains([]string{"SELECT", "WITH", "VALUES", "TABLE", "SHOW", "EXPLAIN", "("}, words[0]) && !has("SET_CONFIG", "PG_NOTIFY")
	if readOnly {
		if !query {
			return out, notAQuery()
		}
		// This also stops what a rollback would not take back, such as nextval.
		if err := c.control("SET LOCAL transaction_read_only = on"); err != nil {
			return out, err
		}
	}
	if !query {
		out, err = c.executeCounting(ctx, s)
		out.changed, out.rowsChanged = true, max(out.rowsChanged, out.RowsAffected)
		return out, err
	}
	// A query can write, through a function or a WITH. If it does, its
	// savepoint gets a transaction id, which shows as one more lock.
	const locks = "SELECT pg_catalog.count(*) FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND mode NOT IN ('AccessShareLock', 'SIReadLock')"
	before, err := c.execute(ctx, locks)
	if err != nil {
		return out, err
	}
	if readOnly {
		out, err = c.execute(ctx, s.text)
	} else {
		out, err = c.executeCounting(ctx, s)
	}
	if err != nil {
		return out, err
	}
	out.rowsChanged = cmp.Or(out.rowsChanged, out.RowsAffected)
	after, err := c.execute(ctx, locks)
	if out.changed = !slices.EqualFunc(before.Rows.Rows, after.Rows.Rows, slices.Equal); !out.changed {
		out.RowsAffected = 0
	}
	return out, err
}

// execute uses the extended protocol, in which the server takes one statement only.
func (c postgresConn) execute(ctx context.Context, sql string) (result, error) {
	running, stop := context.WithCancel(ctx)
	defer stop()
	out, reader := newResult(), c.pg.ExecParams(running, sql, nil, nil, nil, nil)
	fields := reader.FieldDescriptions()
	for _, f := range fields {
		out.Columns = append(out.Columns, f.Name)
	}
	for reader.NextRow() {
		row := make([]any, len(fields))
		for i, raw := range reader.Values() {
			row[i] = postgresValue(fields[i].DataTypeOID, raw)
		}
		if err := out.add(row); err != nil {
			stop()
			_, _ = reader.Close() // it reports the cancellation
			return out, err
		}
	}
	tag, err := reader.Close()
	out.RowsAffected = tag.RowsAffected()
	return out, explainPostgres(ctx, err)
}

func postgresValue(oid uint32, raw []byte) any {
	const boolean, int8, int2, int4, float4, float8 = 16, 20, 21, 23, 700, 701
	if raw == nil {
		return nil
	}
	text := textValue(raw)
	switch oid {
	case boolean:
		return text == "t"
	case int2, int4, int8:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n
		}
	case float4, float8:
		if f, err := strconv.ParseFloat(text, 64); err == nil {
			return floatValue(f)
		}
	}
	return text
}
