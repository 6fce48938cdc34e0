package database

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy"
)

// prepare changes the source with SQLite's own program.
func prepare(b box, sql string) {
	b.Helper()
	out, err := exec.Command(testenv.Program(b.T, "sqlite3", "sqlite3"), strings.TrimPrefix(b.source, "sqlite:"), sql).CombinedOutput()
	if err != nil {
		b.Fatalf("sqlite3: %v\n%s", err, out)
	}
}

func TestSQLite(t *testing.T) {
	cases := shared()
	cases["conflict_clauses"] = func(b box) {
		b.run("CREATE TABLE u (n UNIQUE ON CONFLICT ROLLBACK)", "CREATE TABLE w (n NOT NULL ON CONFLICT ROLLBACK)", "CREATE TABLE v (n)",
			"CREATE TRIGGER no BEFORE INSERT ON v BEGIN SELECT 1; SELECT RAISE(ROLLBACK, 'no'); END", "INSERT OR ABORT INTO u VALUES (1)")
		b.fails(strategy.ErrInvalid, "INSERT OR ROLLBACK INTO t VALUES (1)", "; /**/ INSERT INTO u VALUES (1)", "INSERT INTO v VALUES (1)", "INSERT INTO w VALUES (NULL)")
		b.fails(nil, "INSERT OR FAIL INTO t VALUES (7), (1)")
		b.holds("[[1]]", "[[1]]")
		b.reads("SELECT n FROM u", "[[1]]")
	}
	cases["pragmas_and_attach"] = func(b box) {
		other := filepath.Join(b.TempDir(), "other.db")
		b.fails(strategy.ErrInvalid, "PRAGMA journal_mode = OFF", "EXPLAIN pragma main.JOURNAL_MODE(off)", "ATTACH '"+other+"' AS other")
		b.fails(nil, "VACUUM INTO '"+other+"'")
		_, err := os.Stat(other)
		b.is(err, os.ErrNotExist)
		b.reads("PRAGMA journal_mode", `[["delete"]]`)
		b.run("PRAGMA table_info(t)", "PRAGMA user_version = 4", "EXPLAIN DELETE FROM t")
		b.lists("0 PRAGMA user_version = 4")
		b.reads("SELECT x'00ff', 9e999", `[["\\x00ff","+Inf"]]`)
	}
	cases["full_text"] = func(b box) {
		b.run("CREATE VIRTUAL TABLE docs USING fts5(body)", "INSERT INTO docs VALUES ('one two')")
		id := b.checkpoint()
		b.run("INSERT INTO docs VALUES ('two three')")
		b.fails(strategy.ErrInvalid, "INSERT OR ROLLBACK INTO docs (rowid) VALUES (1)")
		b.is(b.restore(id), nil)
		b.commit()
		b.reads("SELECT body FROM docs('two')", `[["one two"]]`)
	}
	cases["double_quoted_strings"] = func(b box) {
		prepare(b, `CREATE TABLE log (what CHECK (what != "bad")); CREATE VIEW v AS SELECT "seen" FROM t;
			CREATE TRIGGER note AFTER INSERT ON t BEGIN INSERT INTO log VALUES ("added"); END`)
		b.run(`INSERT INTO "t" ("n") VALUES (2)`, "ALTER TABLE log RENAME TO notes")
		b.reads("SELECT * FROM notes", `[["added"]]`)
		b.reads("SELECT * FROM v", `[["seen"],["seen"]]`)
		// As a string, this mistyped name would match every row.
		b.fails(nil, `DELETE FROM t WHERE "m" != 1`)
		b.commit()
		b.holds("[[1],[2]]", "[[1],[2]]")
	}
	cases["missing_module"] = func(b box) {
		prepare(b, `CREATE VIRTUAL TABLE search USING fts4(body); CREATE TABLE posts (body);
			CREATE TRIGGER feed AFTER INSERT ON posts BEGIN INSERT INTO search VALUES (new.body); END`)
		b.run("INSERT INTO t VALUES (2)")
		for _, s := range []string{"INSERT INTO posts VALUES ('a')", "SELECT * FROM search"} {
			err := b.try(s)
			if b.is(err, api.ErrUnsupported); !strings.Contains(err.Error(), "fts4") || !strings.Contains(err.Error(), "trigger") {
				b.Errorf("%s gave %v", s, err)
			}
		}
		b.commit()
		b.holds("[[1],[2]]", "[[1],[2]]")
	}
	cases["second_writer"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)")
		other := open(b.T, b.source)
		other.fails(api.ErrBusy, "INSERT INTO t VALUES (3)")
		b.commit()
		other.run("INSERT INTO t VALUES (3)")
		other.holds("[[1],[2],[3]]", "[[1],[2]]")
	}
	cases["interruption"] = func(b box) {
		const endless = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT max(n) FROM r"
		interrupt := func(statement string) error {
			ctx, cancel := context.WithTimeout(b.Context(), 200*time.Millisecond)
			defer cancel()
			_, _, err := b.db.Execute(ctx, b.ref, statement)
			return err
		}
		b.is(interrupt("INSERT INTO t "+endless), context.Canceled)
		b.run("INSERT INTO t VALUES (2)")
		b.is(interrupt(endless), context.Canceled)
		b.holds("[[1],[2]]", "[[1]]")
		// SQLite itself rolls back a transaction whose write is interrupted.
		b.is(interrupt("INSERT INTO t "+endless), strategy.ErrLost)
		b.fails(strategy.ErrLost, "INSERT INTO t VALUES (3)")
	}
	cases["out_of_memory"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)")
		b.fails(strategy.ErrLost, "SELECT n, length(randomblob(900000000)) FROM t", "DELETE FROM t")
		open(b.T, b.source).holds("[[1]]", "[[1]]")
	}
	cases["large_change"] = func(b box) {
		b.run("CREATE TABLE big AS SELECT zeroblob(8000000)")
		b.holds("[[1]]", "[[1]]")
	}
	cases["file_removed"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)")
		b.is(os.Remove(strings.TrimPrefix(b.source, "sqlite:")), nil)
		_, err := b.db.Commit(b.Context(), b.ref)
		b.is(err, strategy.ErrLost)
	}
	for name, test := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newSQLite(t))
		})
	}
}
