package database

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/strategy"
)

// shared holds the cases that are the same for every database.
func shared() map[string]func(box) {
	return map[string]func(box){
		"commit_and_rollback": commitAndRollback,
		"checkpoints":         checkpoints,
		"transaction_control": transactionControl,
		"failed_statements":   failedStatements,
		"reads":               reads,
		"deferred_constraint": deferredConstraint,
		"restart":             restart,
	}
}

func commitAndRollback(b box) {
	change, err := b.db.Write(b.Context(), b.ref, "", []byte("INSERT INTO t VALUES (2), (3)"))
	if b.is(err, nil); change.Rows != 2 || change.Status != strategy.Executed {
		b.Fatalf("the change is %+v", change)
	}
	_, err = b.db.Write(b.Context(), b.ref, "CREATE TABLE u (n integer)", nil)
	b.is(err, nil)
	b.run("SELECT * FROM t", "DELETE FROM t WHERE n = 1;", "DELETE FROM t WHERE n = 9")
	b.lists("2 INSERT INTO t VALUES (2), (3)", "0 CREATE TABLE u (n integer)", "1 DELETE FROM t WHERE n = 1;", "0 DELETE FROM t WHERE n = 9")
	b.holds("[[2],[3]]", "[[1]]")
	b.commit()
	b.lists()
	b.run("INSERT INTO t VALUES (4)")
	b.holds("[[2],[3],[4]]", "[[2],[3]]")
	b.is(b.db.Rollback(b.Context(), b.ref), nil)
	b.lists()
	b.run("INSERT INTO t VALUES (5)")
	b.holds("[[2],[3],[5]]", "[[2],[3]]")
	for range 2 {
		b.is(b.db.Cleanup(b.Context(), b.ref), nil)
	}
	open(b.T, b.source).holds("[[2],[3]]", "[[2],[3]]")
}

func checkpoints(b box) {
	start := b.checkpoint()
	b.run("INSERT INTO t VALUES (2)")
	two := b.checkpoint()
	for range 3 {
		b.run("INSERT INTO t VALUES (3)")
		three := b.checkpoint()
		b.is(b.restore(two), nil)
		b.is(b.restore(three), strategy.ErrNotFound)
		b.holds("[[1],[2]]", "[[1]]")
		b.lists("1 INSERT INTO t VALUES (2)")
	}
	b.is(b.restore(start), nil)
	b.run("INSERT INTO t VALUES (4)")
	b.is(b.restore(two), strategy.ErrNotFound)
	b.commit()
	b.is(b.restore(start), strategy.ErrNotFound)
	b.holds("[[1],[4]]", "[[1],[4]]")
}

func transactionControl(b box) {
	b.run("INSERT INTO t VALUES (2)")
	id := b.checkpoint()
	b.fails(strategy.ErrInvalid, "COMMIT", "end", " \n\tCoMmIt;", ";;commit", "/* x */ROLLBACK", "-- x\nabort", "begin", "START TRANSACTION",
		"prepare/**/transaction 'x'", "SAVEPOINT a", "RELEASE "+id, "ROLLBACK TO "+id, "COMMIT AND CHAIN",
		"INSERT INTO t VALUES (3); COMMIT", "SELECT ';'; END", "SELECT 1\x00; COMMIT", "", "-- nothing", ";")
	b.fails(nil, "/* /* */ */ COMMIT", "\ufeffCOMMIT")
	b.run("INSERT INTO t SELECT 3 WHERE 'commit;' <> '' /* ; end */; -- rollback")
	b.holds("[[1],[2],[3]]", "[[1]]")
	b.is(b.restore(id), nil)
	b.holds("[[1],[2]]", "[[1]]")
}

func failedStatements(b box) {
	bad := []string{"INSERT INTO t VALUES (7), (1)", "SELEC", "SELECT * FROM missing", "SELECT 'open", "VACUUM",
		"WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) SELECT n, '" + strings.Repeat("x", 16<<10) + "' FROM r"}
	b.fails(nil, bad...)
	b.run("INSERT INTO t VALUES (2)")
	b.fails(nil, bad...)
	b.lists("1 INSERT INTO t VALUES (2)")
	b.commit()
	b.holds("[[1],[2]]", "[[1],[2]]")
}

func reads(b box) {
	b.reads("SELECT 9007199254740993, CAST(1.5 AS float), 'é', NULL", `[[9007199254740993,1.5,"é",null]]`)
	b.reads("SELECT n FROM t WHERE n = 0", "[]")
	for _, write := range []string{"DELETE FROM t", "DROP TABLE t", "WITH x AS (SELECT 1) DELETE FROM t RETURNING n"} {
		_, err := b.db.Read(b.Context(), b.ref, write)
		b.is(err, strategy.ErrInvalid)
	}
	b.lists()
	// Having only read, it holds no lock.
	other := open(b.T, b.source)
	other.run("ALTER TABLE t ADD COLUMN m integer")
	other.commit()
	b.reads("SELECT * FROM t", "[[1,null]]")
}

func deferredConstraint(b box) {
	b.run("CREATE TABLE child (n integer REFERENCES t (n) DEFERRABLE INITIALLY DEFERRED)", "INSERT INTO child VALUES (2)")
	if _, err := b.db.Commit(b.Context(), b.ref); err == nil {
		b.Fatal("a broken reference was committed")
	}
	b.run("INSERT INTO t VALUES (2)")
	b.commit()
	b.holds("[[1],[2]]", "[[1],[2]]")
}

func restart(b box) {
	b.run("INSERT INTO t VALUES (2)")
	b.is(b.db.Close(), nil)
	next := open(b.T, b.source)
	_, err := next.db.Diff(b.Context(), b.ref)
	b.is(err, strategy.ErrLost)
	b.is(next.db.Cleanup(b.Context(), b.ref), nil)
	next.holds("[[1]]", "[[1]]")
}

func TestBadSources(t *testing.T) {
	dir := t.TempDir()
	text := filepath.Join(dir, "text")
	disktest.Must(t, os.WriteFile(text, []byte(strings.Repeat("no database ", 100)), 0o600))
	for source, kind := range map[string]error{
		"sqlite:" + dir + "/missing": strategy.ErrNotFound, "sqlite:" + dir: strategy.ErrInvalid, "sqlite:" + text: strategy.ErrInvalid,
		"sqlite::memory:": strategy.ErrInvalid, "mysql://u:hunter2@/db": strategy.ErrInvalid,
	} {
		if _, err := New().Create(t.Context(), "id", source); !errors.Is(err, kind) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, want %v", source, err, kind)
		}
	}
}
