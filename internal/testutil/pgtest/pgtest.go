// Package pgtest gives a test a PostgreSQL server of its own, which listens on
// a private socket and nowhere else.
package pgtest

import (
	"bufio"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// The one user, whom the server asks for the password.
const (
	User     = "tester"
	Password = "pg-Secret-5150"
)

// Server is a running server. It is stopped and removed when the test ends.
type Server struct{ dir string }

// Start starts a server, as an ordinary user if this process is root's.
func Start(tb testing.TB) Server {
	tb.Helper()
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb") // Debian keeps it off PATH
	if len(found) == 0 {
		found = []string{testenv.Program(tb, "initdb", "postgresql")}
	}
	bin := filepath.Dir(found[len(found)-1])
	dir, err := os.MkdirTemp("/tmp", "snapfs-pg-") // a socket's path must be short
	disktest.Must(tb, err)
	tb.Cleanup(func() { disktest.Must(tb, os.RemoveAll(dir)) })
	command := func(name string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(bin, name), args...)
		cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C"}
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: disktest.Nobody, Gid: disktest.Nobody}}
		}
		return cmd
	}
	disktest.Must(tb, os.WriteFile(filepath.Join(dir, "password"), []byte(Password), 0o644))
	if os.Geteuid() == 0 {
		disktest.Must(tb, os.Chown(dir, disktest.Nobody, disktest.Nobody))
	}
	initdb := command("initdb", "-D", "data", "-U", User, "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		tb.Fatalf("initdb: %v\n%s", err, out)
	}
	server := command("postgres", "-D", "data", "-k", dir, "-h", "", "-p", "5432", "-F")
	log, err := server.StderrPipe()
	disktest.Must(tb, err)
	disktest.Must(tb, server.Start())
	tb.Cleanup(func() {
		_ = server.Process.Signal(syscall.SIGQUIT)
		_ = server.Wait() // the signal decides how it ends
	})
	var said strings.Builder
	for lines := bufio.NewScanner(io.TeeReader(log, &said)); lines.Scan(); {
		if strings.Contains(lines.Text(), "ready to accept connections") {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return Server{dir}
		}
	}
	tb.Fatalf("postgres did not start:\n%s", said.String())
	return Server{}
}

// URL returns the address of a database, with a password unless that is empty.
// The database "postgres" exists from the start.
func (s Server) URL(database, password string) string {
	u := url.URL{Scheme: "postgres", User: url.User(User), Path: "/" + database, RawQuery: "host=" + s.dir + "&port=5432"}
	if password != "" {
		u.User = url.UserPassword(User, password)
	}
	return u.String()
}
