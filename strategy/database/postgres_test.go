package database

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/pgtest"
	"github.com/snapfs-go/snapfs/strategy"
)

func TestPostgres(t *testing.T) {
	t.Parallel()
	server, cases := pgtest.Start(t), shared()
	cases["queries_that_write"] = func(b box) {
		b.run("CREATE FUNCTION add(int) RETURNS void LANGUAGE sql AS $$ INSERT INTO t VALUES ($1); $$", "CREATE SEQUENCE s")
		b.commit()
		b.run("SELECT add(2)", "SELECT count(*) FROM t", "SELECT add(3)", "WITH d AS (DELETE FROM t WHERE n = 1 RETURNING n) SELECT * FROM d")
		b.lists("1 SELECT add(2)", "1 SELECT add(3)", "1 WITH d AS (DELETE FROM t WHERE n = 1 RETURNING n) SELECT * FROM d")
		for _, query := range []string{"SELECT add(4)", "SELECT nextval('s')", "SET search_path = x"} {
			_, err := b.db.Read(b.Context(), b.ref, query)
			b.is(err, strategy.ErrInvalid)
		}
		b.run("INSERT INTO t VALUES (5)")
		b.commit()
		b.holds("[[2],[3],[5]]", "[[2],[3],[5]]")
	}
	cases["procedures_and_copy"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)", "CREATE PROCEDURE p() LANGUAGE plpgsql AS 'BEGIN COMMIT; END'")
		b.fails(nil, "CALL p()", "DO $x$ BEGIN ROLLBACK; END $x$")
		b.fails(strategy.ErrInvalid, "COPY t FROM stdin", "copy t to STDOUT", "-- x\rCOMMIT")
		b.holds("[[1],[2]]", "[[1]]")
	}
	cases["interruption"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)")
		ctx, cancel := context.WithTimeout(b.Context(), 200*time.Millisecond)
		defer cancel()
		_, _, err := b.db.Execute(ctx, b.ref, "INSERT INTO t SELECT 3 FROM pg_sleep(600)")
		b.is(err, context.DeadlineExceeded)
		b.holds("[[1],[2]]", "[[1]]")
	}
	cases["lost_connection"] = func(b box) {
		b.run("INSERT INTO t VALUES (2)")
		other := open(b.T, b.source)
		other.reads("SELECT pg_terminate_backend(pid, 30000) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'", "[[true]]")
		_, err := b.db.Diff(b.Context(), b.ref)
		b.is(err, strategy.ErrLost)
		b.fails(strategy.ErrLost, "SELECT 1")
		b.is(b.db.Cleanup(b.Context(), b.ref), nil)
		other.holds("[[1]]", "[[1]]")
	}
	cases["passwords"] = func(b box) {
		b.run("CREATE ROLE ann PASSWORD 'hunter2'")
		b.lists("0 CREATE ROLE ann PASSWORD '***'")
		for _, s := range []string{
			"ALTER ROLE ann PASSWORD hunter2", "ALTER ROLE ann PASSWORD 'x' 'hunter2'", "ALTER ROLE ann PASSWORD 'hunter2",
			"DO $$ BEGIN ALTER ROLE ann PASSWORD 'a' 'hunter2'; END $$", "SELECT 'password=hunter2'::int",
		} {
			if err := b.try(s); err == nil || strings.Contains(err.Error(), "hunter2") {
				b.Errorf("%s gave %v", s, err)
			}
		}
		bare := server.URL("passwords", "")
		if got := open(b.T, bare+"&password="+pgtest.Password).ref.Source; got != bare || b.ref.Source != bare {
			b.Errorf("the sources are %s and %s, want %s", got, b.ref.Source, bare)
		}
		for _, source := range []string{server.URL("passwords", "hunter2"), server.URL("passwords", "hunter2") + "&connect_timeout=x", bare + "&password=hunter2"} {
			if _, err := b.db.Create(b.Context(), "id", source); err == nil || strings.Contains(err.Error(), "hunter2") {
				b.Errorf("%s gave %v", source, err)
			}
		}
	}
	cases["rollback_resets_session"] = rollbackResetsSession
	cases["going_back_frees_locks"] = goingBackFreesLocks
	cases["address_parameters"] = addressParameters
	for name, test := range cases {
		t.Run(name, func(t *testing.T) { test(newPostgres(t, server)) })
	}
}
