package database

import (
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/testutil/pgtest"
	"github.com/snapfs-go/snapfs/strategy"
)

const advisoryLocks = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

func rollbackResetsSession(b box) {
	b.run("SELECT pg_advisory_lock(1)", "SET work_mem = '77MB'", "PREPARE p AS SELECT 1")
	b.is(b.db.Rollback(b.Context(), b.ref), nil)
	b.reads(advisoryLocks, "[[0]]")
	b.reads("SHOW work_mem", `[["4MB"]]`)

	b.run("SELECT pg_advisory_lock(1)", "SET work_mem = '77MB'", "PREPARE p AS SELECT 1")
	b.commit()
	base := b.checkpoint()
	b.run("SELECT pg_advisory_lock(2)")
	b.is(b.restore(base), nil)
	b.reads(advisoryLocks, "[[1]]")
	b.reads("SHOW work_mem", `[["77MB"]]`)
	b.is(b.db.Rollback(b.Context(), b.ref), nil)
	b.reads(advisoryLocks, "[[0]]")
	b.reads("SHOW work_mem", `[["4MB"]]`)
	b.fails(nil, "EXECUTE p")
}

func goingBackFreesLocks(b box) {
	b.run("SELECT pg_advisory_lock(1)", "PREPARE kept AS SELECT 1")
	id := b.checkpoint()
	b.run("SELECT pg_advisory_lock(-2), pg_advisory_lock(-2)", "SELECT pg_advisory_lock_shared(-3, 4)", `PREPARE "Later" AS SELECT 1`)
	b.reads(advisoryLocks, "[[3]]")
	b.is(b.restore(id), nil)
	b.reads(advisoryLocks, "[[1]]")
	b.run("EXECUTE kept", `PREPARE "Later" AS SELECT 2`)

	b.fails(nil, "DO $$ BEGIN PERFORM pg_advisory_lock(5); RAISE 'no'; END $$")
	_, err := b.db.Read(b.Context(), b.ref, "SELECT pg_advisory_lock(6)")
	b.is(err, strategy.ErrInvalid)
	b.reads(advisoryLocks, "[[1]]")
}

// forward returns a port of 127.0.0.1 that leads to the socket of b's server.
func forward(b box) string {
	u, err := url.Parse(b.source)
	b.is(err, nil)
	socket := filepath.Join(u.Query().Get("host"), ".s.PGSQL.5432")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	b.is(err, nil)
	b.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("unix", socket)
			if err != nil {
				_ = client.Close()
				continue
			}
			for _, ends := range [][2]net.Conn{{client, server}, {server, client}} {
				go func() {
					_, _ = io.Copy(ends[0], ends[1])
					_ = ends[0].Close()
				}()
			}
		}
	}()
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port
}

func addressParameters(b box) {
	for _, parameters := range []string{
		"keepalives=1&keepalives_idle=30&keepalives_interval=5&keepalives_count=3", "keepalives=0", "tcp_user_timeout=9000",
		"gssencmode=disable&sslcompression=0&load_balance_hosts=disable", "ssl_min_protocol_version=TLSv1.3",
	} {
		open(b.T, b.source+"&"+parameters).reads("SELECT n FROM t", "[[1]]")
	}
	open(b.T, b.source+"&fallback_application_name=mine").reads("SHOW application_name", `[["mine"]]`)

	// The names are never looked up, and serve only to find the password.
	port, passwords := forward(b), filepath.Join(b.TempDir(), "pgpass")
	b.is(os.WriteFile(passwords, []byte("localhost:*:*:*:"+pgtest.Password+"\n"), 0o600), nil)
	withPassword := "password=" + pgtest.Password
	for _, parameters := range []string{
		withPassword + "&hostaddr=127.0.0.1&keepalives_idle=30",
		withPassword + "&hostaddr=127.0.0.1&host=" + b.TempDir(),
		withPassword + "&hostaddr=127.0.0.1,127.0.0.1",
		withPassword + "&hostaddr=127.0.0.1,127.0.0.1&host=a.invalid,b.invalid&sslmode=disable",
		"hostaddr=127.0.0.1&host=localhost&passfile=" + passwords,
	} {
		other := open(b.T, "postgres:///address_parameters?user="+pgtest.User+"&port="+port+"&"+parameters)
		other.reads("SELECT n FROM t", "[[1]]")
		if !strings.Contains(other.ref.Source, "hostaddr=127.0.0.1") {
			b.Errorf("the source %s does not say where the server is", other.ref.Source)
		}
	}
	for parameters, want := range map[string]string{
		"keepalives=often": "keepalives", "hostaddr=name": "hostaddr", "host=a.invalid,b.invalid&hostaddr=127.0.0.1": "hostaddr",
		"gssencmode=require": "gssencmode", "sslcrl=list": "sslcrl", "ssl_max_protocol_version=2": "ssl_max_protocol_version",
	} {
		_, err := b.db.Create(b.Context(), "id", b.source+"&"+parameters)
		if b.is(err, strategy.ErrInvalid); !strings.Contains(err.Error(), want) {
			b.Errorf("%s gave %v", parameters, err)
		}
	}
}
