package integration

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/pgtest"
)

// variants runs one script several times, each after a first few lines of its own.
func variants(t *testing.T, script string, openings map[string]string) {
	t.Helper()
	dir := t.TempDir()
	for name, opening := range openings {
		text := opening + "\n" + readFile(t, "testdata/strategies/"+script+".txtar")
		disktest.Must(t, os.WriteFile(filepath.Join(dir, name+".txtar"), []byte(text), 0o600))
	}
	clitest.Scripts(t, dir)
}

func TestStrategies(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		clitest.Scripts(t, "testdata/strategies")
		variants(t, "each/commands", map[string]string{
			"commands_copy_on_write":   "env STRATEGY=copy_on_write",
			"commands_filesystem_copy": "env STRATEGY=filesystem_copy",
			"commands_git_worktree":    "env STRATEGY=git_worktree",
			"commands_overlay":         "env STRATEGY=overlay\n[!root] need fuse-overlayfs fuse-overlayfs",
		})
	})
}

func TestStrategiesOnOtherMachines(t *testing.T) {
	t.Parallel()
	clitest.Apart(t, func(t *testing.T) { clitest.Scripts(t, "testdata/strategies/machines") })
}

func TestSQLOnSQLite(t *testing.T) {
	t.Parallel()
	variants(t, "database/sql", map[string]string{"sql": "exec touch shop.db\nenv DB=sqlite:shop.db"})
}

func TestSQLOnPostgres(t *testing.T) {
	t.Parallel()
	server := pgtest.Start(t)
	variants(t, "database/sql", map[string]string{"sql": "env DB='" + server.URL("postgres", pgtest.Password) + "'"})
	t.Run("passwords", func(t *testing.T) { passwordsAreKeptOut(t, server) })
	t.Run("variables", func(t *testing.T) { callersVariablesChooseTheDatabase(t, server) })
}

func callersVariablesChooseTheDatabase(t *testing.T, server pgtest.Server) {
	w := clitest.New(t)
	w.With("PGDATABASE=template1", "PGOPTIONS=-c search_path=stale").Snapfs("ls") // starts the daemon
	w.With("PGDATABASE=postgres").Snapfs("mount", server.URL("", pgtest.Password), "--name", "db")
	got := w.Snapfs("sql", "-s", "db", "SELECT current_database() || ' ' || current_schema() AS place")
	mustEqual(t, "where statements go", got, "place\npostgres public")
}

func passwordsAreKeptOut(t *testing.T, server pgtest.Server) {
	const other = "hunter2-hunter2"
	w, bare := clitest.New(t), server.URL("postgres", "")
	var printed strings.Builder
	run := func(w *clitest.World, code int, args ...string) {
		t.Helper()
		r := w.Try("snapfs", args...)
		printed.WriteString(r.Stdout + r.Stderr)
		mustEqual(t, "the status of "+args[0]+", which said "+r.Stderr, r.Code, code)
	}
	run(w, 0, "mount", server.URL("postgres", pgtest.Password), "--name", "a", "--json")
	run(w, 0, "mount", bare+"&password="+pgtest.Password, "--name", "b", "--json")
	run(w.With("PGPASSWORD="+pgtest.Password), 0, "mount", bare, "--name", "c", "--json")
	run(w, 1, "mount", server.URL("postgres", other))
	run(w.With("PGPASSWORD="+other), 1, "mount", bare)
	run(w, 2, "mount", server.URL("postgres", other), "--strategy", "overlay")
	run(w, 2, "mount", strings.Replace(server.URL("postgres", other), "postgres:", "MySQL:", 1))
	run(w, 2, "mount", " "+server.URL("postgres", other))
	run(w, 2, "mount", "dbname=postgres password="+other)
	// Long enough to be compressed in the store.
	run(w, 0, "sql", "-s", "a", "/*"+strings.Repeat("pad ", 500)+"*/ CREATE ROLE ann PASSWORD '"+other+"'")
	run(w, 1, "sql", "-s", "a", "ALTER ROLE ann PASSWORD "+other)
	run(w, 2, "cat", "-s", "a", "ALTER ROLE ann PASSWORD '"+other+"'")
	run(w, 0, "write", "-s", "a", "ALTER ROLE ann PASSWORD '"+other+"'", "--json")
	for _, command := range []string{"ls", "status", "diff", "log", "rollback"} {
		run(w, 0, command, "-s", "a", "--json")
	}
	run(w, 0, "daemon", "stop")

	stored := everythingIn(t, w.Store)
	mustEqual(t, "whether the search sees statements", bytes.Contains(stored, []byte("pad pad pad pad */ CREATE ROLE ann PASSWORD '***'")), true)
	for _, secret := range []string{pgtest.Password, "hunter2"} {
		mustEqual(t, "whether the store holds "+secret, bytes.Contains(stored, []byte(secret)), false)
		mustEqual(t, "whether a password is in\n"+printed.String(), strings.Contains(printed.String(), secret), false)
	}
}

// everythingIn returns a small store's files, logs included, and then its
// objects decoded. It finds even unreachable ones, by trying all that could be a name.
func everythingIn(t *testing.T, dir string) (all []byte) {
	t.Helper()
	disktest.Must(t, filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err == nil && d.Type().IsRegular() {
			all = append(all, bytes.TrimRight([]byte(readFile(t, path)), "\x00")...)
		}
		return err
	}))
	store, raw, tried := castest.OpenAt(t, dir, cas.Options{}), all, map[cas.Hash]bool{}
	for ; len(raw) >= len(cas.Hash{}); raw = raw[1:] {
		if name := cas.Hash(raw); !tried[name] {
			object, _ := store.Get(name) // nearly all are no object's
			all, tried[name] = append(all, object...), true
		}
	}
	return all
}
