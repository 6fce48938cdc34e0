package integration

import (
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestCheckpointsOfABusyDatabase(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "sqlite3", "sqlite3")
	w := clitest.New(t)
	w.Snapfs("mount", w.Source, w.Mount)
	w = w.In(w.Mount)
	w.Run("sqlite3", "db", "pragma journal_mode=wal; create table t(id integer primary key, data); create index i on t(data)")

	var writers []*process
	for range 2 {
		writer := start(t, w.Command("sqlite3", "-bail", "db"))
		writer.send(".timeout 60000\npragma mmap_size=100000000; pragma wal_autocheckpoint=20; pragma synchronous=normal;")
		writer.line()
		writer.line()
		writers = append(writers, writer)
	}

	const rounds, batch = 8, 40
	for range rounds {
		// Each checkpoint is taken as a batch begins.
		for _, writer := range writers {
			writer.send("select 'begun';\n" + strings.Repeat("insert into t(data) values (randomblob(2000));\n", batch))
		}
		for _, writer := range writers {
			writer.line()
		}
		w.Snapfs("checkpoint")
	}
	for _, writer := range writers {
		writer.mustSucceed()
	}
	mustEqual(t, "the number of rows", w.Run("sqlite3", "db", "select count(*) from t"), strconv.Itoa(2*rounds*batch))

	for round := range rounds {
		number := strconv.Itoa(round + 1)
		w.Snapfs("restore", number)
		query := "pragma integrity_check; select count(*) >= " + strconv.Itoa(2*round*batch) + " from t"
		mustEqual(t, "the check of checkpoint "+number, w.Run("sqlite3", "db", query), "ok\n1")
	}
}
