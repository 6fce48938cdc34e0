package database

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/pgtest"
	"github.com/snapfs-go/snapfs/strategy"
)

// box is a sandbox under test.
type box struct {
	*testing.T
	db     *database
	source string
	ref    strategy.SandboxRef
}

func open(t *testing.T, source string) box {
	t.Helper()
	db, _ := New().(*database)
	t.Cleanup(func() { disktest.Must(t, db.Close()) })
	ref, err := db.Create(t.Context(), "id", source)
	disktest.Must(t, err)
	return box{t, db, source, ref}
}

// seeded returns a sandbox of a source whose table t holds the number 1.
func seeded(t *testing.T, source string) box {
	t.Helper()
	b := open(t, source)
	b.run("CREATE TABLE t (n integer UNIQUE)", "INSERT INTO t VALUES (1)")
	b.commit()
	return b
}

func newSQLite(t *testing.T) box {
	t.Helper()
	file := filepath.Join(t.TempDir(), "a b?c#.db")
	disktest.Must(t, os.WriteFile(file, nil, 0o600))
	return seeded(t, "sqlite:"+file)
}

func newPostgres(t *testing.T, server pgtest.Server) box {
	t.Helper()
	name := strings.ToLower(filepath.Base(t.Name()))
	admin, _, err := openPostgres(t.Context(), server.URL("postgres", pgtest.Password))
	disktest.Must(t, err)
	disktest.Must(t, errors.Join(admin.control("CREATE DATABASE "+name), admin.close()))
	return seeded(t, server.URL(name, pgtest.Password))
}

func (b box) try(statement string) error {
	_, _, err := b.db.Execute(b.Context(), b.ref, statement)
	return err
}

func (b box) run(statements ...string) {
	b.Helper()
	for _, s := range statements {
		if err := b.try(s); err != nil {
			b.Fatalf("%s: %v", s, err)
		}
	}
}

func (b box) fails(kind error, statements ...string) {
	b.Helper()
	for _, s := range statements {
		if err := b.try(s); err == nil || kind != nil && !errors.Is(err, kind) {
			b.Fatalf("%q gave %v, want a failure of kind %v", s, err, kind)
		}
	}
}

func (b box) is(err, kind error) {
	b.Helper()
	if !errors.Is(err, kind) {
		b.Fatalf("got %v, want %v", err, kind)
	}
}

func (b box) commit() {
	b.Helper()
	_, err := b.db.Commit(b.Context(), b.ref)
	b.is(err, nil)
}

func (b box) checkpoint() string {
	b.Helper()
	id, err := b.db.Checkpoint(b.Context(), b.ref)
	b.is(err, nil)
	return id
}

func (b box) restore(id string) error { return b.db.RestoreCheckpoint(b.Context(), b.ref, id) }

func (b box) reads(query, want string) {
	b.Helper()
	data, err := b.db.Read(b.Context(), b.ref, query)
	b.is(err, nil)
	var got struct{ Rows json.RawMessage }
	if b.is(json.Unmarshal(data, &got), nil); string(got.Rows) != want {
		b.Fatalf("%s gave %s, want %s", query, got.Rows, want)
	}
}

// holds checks the table t in the sandbox, and in the source.
func (b box) holds(inside, outside string) {
	b.Helper()
	const all = "SELECT n FROM t ORDER BY n"
	b.reads(all, inside)
	other := open(b.T, b.source)
	other.reads(all, outside)
	b.is(other.db.Close(), nil)
}

func (b box) lists(want ...string) {
	b.Helper()
	view, err := b.db.Diff(b.Context(), b.ref)
	b.is(err, nil)
	var got []string
	for _, c := range view.Changes {
		got = append(got, fmt.Sprint(c.Rows, " ", c.Statement))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		b.Fatalf("the diff is %q, want %q", got, want)
	}
}
