package database

import (
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/pgtest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/strategy"
)

// withOrders commits two users, who have three orders.
func withOrders(b box) box {
	b.run("CREATE TABLE users (id integer PRIMARY KEY, name text)",
		"CREATE TABLE orders (id integer PRIMARY KEY, owner integer REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE)",
		"INSERT INTO users VALUES (1, 'ann'), (2, 'bob')", "INSERT INTO orders VALUES (1, 1), (2, 1), (3, 2)")
	b.commit()
	return b
}

// counts checks the rows that a diff gives for each statement, run alone, and
// returns the warnings.
func (b box) counts(want map[string]int64) (notes string) {
	b.Helper()
	ctx := notify.To(b.Context(), notify.Listener{Note: func(text string) { notes += text + "\n" }})
	for statement, rows := range want {
		_, _, err := b.db.Execute(ctx, b.ref, statement)
		b.is(err, nil)
		view, err := b.db.Diff(b.Context(), b.ref)
		b.is(err, nil)
		if got := view.Changes[0].Rows; got != rows {
			b.Errorf("%s: the diff counts %d rows, want %d", statement, got, rows)
		}
		b.is(b.db.Rollback(b.Context(), b.ref), nil)
	}
	return notes
}

func countsOfBoth() map[string]int64 {
	return map[string]int64{
		"DELETE FROM users WHERE id = 1":            3,
		"DELETE FROM users":                         5,
		"UPDATE users SET id = 7 WHERE id = 2":      2,
		"INSERT INTO t VALUES (2)":                  4, // a trigger deletes the orders
		"DROP TABLE orders":                         3,
		"DROP TABLE IF EXISTS absent":               0,
		"CREATE TABLE copy AS SELECT * FROM users":  2,
		"CREATE TABLE IF NOT EXISTS users (id int)": 0,
		"ALTER TABLE users DROP COLUMN name":        2,
		"ALTER TABLE users ADD COLUMN age integer":  0,
		"ALTER TABLE users RENAME TO people":        0,
		"ALTER TABLE users RENAME name TO nick":     0,
		"CREATE INDEX by_name ON users (name)":      0,
		"ANALYZE":                                   0,
	}
}

func TestSQLiteCountsEveryRow(t *testing.T) {
	b := withOrders(newSQLite(t))
	b.run("CREATE TRIGGER purge AFTER INSERT ON t BEGIN DELETE FROM orders; END",
		`CREATE TABLE "odd "" name" (k PRIMARY KEY, v UNIQUE) WITHOUT ROWID`, `INSERT INTO "odd "" name" VALUES (1, 1), (2, 2)`,
		"CREATE VIRTUAL TABLE docs USING fts5(body)", "INSERT INTO docs VALUES ('one'), ('two')")
	b.commit()
	if notes := b.counts(countsOfBoth()); notes != "" {
		t.Errorf("warnings: %s", notes)
	}
	b.counts(map[string]int64{
		"REPLACE INTO users VALUES (1, 'cy')":        4,
		`REPLACE INTO "odd "" name" VALUES (1, 2)`:   3,
		`DROP TABLE "odd "" name"`:                   2,
		"INSERT INTO docs VALUES ('three')":          1,
		"DROP TABLE docs":                            2,
		"CREATE VIRTUAL TABLE more USING fts5(body)": 0,
	})
	if notes := b.counts(map[string]int64{"DROP TABLE users": 5}); !strings.Contains(notes, "PRAGMA foreign_keys = OFF") {
		t.Errorf("the warning of a cascade is %q", notes)
	}
	rows, _, err := b.db.Execute(b.Context(), b.ref, "DELETE FROM users WHERE id = 1")
	if b.is(err, nil); rows.RowsAffected != 1 {
		t.Errorf("rows_affected is %d, and not the database's own figure", rows.RowsAffected)
	}
}

func TestPostgresCountsEveryRow(t *testing.T) {
	t.Parallel()
	b := withOrders(newPostgres(t, pgtest.Start(t)))
	b.run("CREATE FUNCTION purge() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN DELETE FROM orders; RETURN NULL; END'",
		"CREATE TRIGGER purge AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION purge()",
		"CREATE SCHEMA other", `CREATE TABLE other."odd name" AS SELECT generate_series(1, 4)`)
	b.commit()
	notes := b.counts(countsOfBoth()) + b.counts(map[string]int64{
		"TRUNCATE users CASCADE":                              5,
		"DROP TABLE users CASCADE":                            2,
		"DROP SCHEMA other CASCADE":                           4,
		"ALTER TABLE users ALTER name TYPE char(1) USING 'x'": 2,
		"DO 'BEGIN DELETE FROM users; END'":                   5,
		"WITH d AS (DELETE FROM users) SELECT 1":              5,
		"CLUSTER users USING users_pkey":                      0,
	})
	if notes != "" {
		t.Errorf("warnings: %s", notes)
	}
	if notes := b.counts(map[string]int64{"DO 'BEGIN TRUNCATE orders; END'": 0}); !strings.Contains(notes, "orders") {
		t.Errorf("the warning of rows that are not counted is %q", notes)
	}
	b.run("INSERT INTO orders VALUES (4, 2)", "TRUNCATE orders", "INSERT INTO orders VALUES (5, 2)", "DELETE FROM users WHERE id = 2")
	b.lists("1 INSERT INTO orders VALUES (4, 2)", "4 TRUNCATE orders", "1 INSERT INTO orders VALUES (5, 2)", "2 DELETE FROM users WHERE id = 2")
}

func TestSQLiteTableCanBeRebuilt(t *testing.T) {
	b := withOrders(newSQLite(t))
	b.run("PRAGMA foreign_keys = OFF", "CREATE TABLE next (id integer PRIMARY KEY, name text NOT NULL)",
		"INSERT INTO next SELECT * FROM users", "DROP TABLE users", "ALTER TABLE next RENAME TO users")
	b.lists("0 PRAGMA foreign_keys = OFF", "0 CREATE TABLE next (id integer PRIMARY KEY, name text NOT NULL)",
		"2 INSERT INTO next SELECT * FROM users", "2 DROP TABLE users", "0 ALTER TABLE next RENAME TO users")
	b.commit()
	open(t, b.source).reads("SELECT count(*) FROM orders JOIN users ON users.id = owner", "[[3]]")
	b.reads("PRAGMA foreign_keys", "[[1]]")
}

func TestSQLiteForeignKeysFollowTheHistory(t *testing.T) {
	b := withOrders(newSQLite(t))
	_, err := b.db.Read(b.Context(), b.ref, "PRAGMA foreign_keys = OFF")
	b.is(err, strategy.ErrInvalid)
	b.fails(strategy.ErrInvalid, "PRAGMA foreign_keys = perhaps", "PRAGMA foreign_keys = OFF; SELECT 1")
	b.run("INSERT INTO t VALUES (2)")
	on := b.checkpoint()
	b.run("pragma main.foreign_keys('no');")
	off := b.checkpoint()
	b.run("PRAGMA foreign_keys=1")
	b.reads("PRAGMA foreign_keys", "[[1]]")
	b.is(b.restore(off), nil)
	b.reads("PRAGMA foreign_keys", "[[0]]")
	b.is(b.restore(on), nil)
	b.reads("PRAGMA foreign_keys", "[[1]]")
	b.run("PRAGMA foreign_keys = 0")
	b.is(b.db.Rollback(b.Context(), b.ref), nil)
	b.reads("PRAGMA foreign_keys", "[[1]]")
}

func TestSQLiteCommitsNoNewOrphans(t *testing.T) {
	b := withOrders(newSQLite(t))
	other, err := openSQLite(strings.TrimPrefix(b.source, "sqlite:"))
	b.is(err, nil)
	b.is(other.control("PRAGMA foreign_keys = OFF; INSERT INTO orders VALUES (9, 9)"), nil)
	b.is(other.close(), nil)

	b.run("PRAGMA foreign_keys = OFF", "DELETE FROM users WHERE id = 1", "PRAGMA foreign_keys = ON", "PRAGMA foreign_keys = OFF", "PRAGMA foreign_keys = ON")
	if _, err := b.db.Commit(b.Context(), b.ref); err == nil || !strings.Contains(err.Error(), "2 rows of orders") {
		t.Fatalf("the commit gave %v", err)
	}
	b.run("INSERT INTO users VALUES (1, 'ann')")
	b.commit()
}
