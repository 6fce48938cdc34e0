package remote

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/minio/minio-go/v7"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/fanout"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// TestS3 shares one server. Each case has its own prefix and its own gate.
func TestS3(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	for name, test := range map[string]func(*testing.T, *server, *gate, string){
		"round-trip": s3RoundTrip, "go-tree": s3GoTree, "race": s3Race, "credentials": s3Credentials, "pages": s3Pages,
		"damage": s3Damage, "faults": s3Faults, "no-conditions": s3NoConditions, "killed-client": s3KilledClient,
		"unquoted": s3Unquoted, "no-match": s3NoMatch, "renewal": s3Renewal,
		"encrypted": s3Encrypted, "encrypted-damage": s3EncryptedDamage, "encrypted-size": s3EncryptedSize,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s, s.gate(t), "s3://"+bucket+"/"+name)
		})
	}
}

func is(r *http.Request, method, folder string) bool {
	return r.Method == method && strings.Contains(r.URL.Path, "/"+folder+"/")
}

func isHeadWrite(r *http.Request) bool {
	return r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/sandboxes/job")
}

func s3RoundTrip(t *testing.T, _ *server, g *gate, url string) {
	roundTrip(t, withKeys(g.machine(t)), withKeys(g.machine(t)), url+"/with space")
}

func s3GoTree(t *testing.T, _ *server, g *gate, url string) {
	a := withKeys(g.machine(t)).With("SNAPFS_SANDBOX=job")
	a.Snapfs("mount", a.Sh(`realpath "$(go env GOROOT)/src"`), a.Mount, "--name", "job")
	a.Snapfs("push", url)
	requests, first := g.count()
	t.Logf("first push: %d bytes in %d requests", first, len(requests))

	a.In(a.Mount).Sh(`
		for f in fmt/print.go net/http/server.go os/file.go runtime/proc.go sort/sort.go strings/strings.go \
			time/time.go go/types/expr.go crypto/tls/conn.go cmd/go/main.go; do chmod u+w $f; echo '// edited' >>$f; done`)
	a.Snapfs("push", url)
	requests, second := g.count()
	t.Logf("second push: %d bytes (%.2f%%) in %d requests", second, 100*float64(second)/float64(first), len(requests))
	if second*100 >= first || len(requests) > 10 {
		t.Errorf("the second push is too large:\n%s", strings.Join(requests, "\n"))
	}

	b := pull(withKeys(g.machine(t)), url)
	requests, _ = g.count()
	t.Logf("pull: %d requests", len(requests))
	const export = "snapfs export 1 - | cksum"
	equal(t, "the tree", b.Sh(export), a.Sh(export))
}

func s3Race(t *testing.T, _ *server, g *gate, url string) {
	machines := []*clitest.World{withKeys(g.machine(t)), withKeys(g.machine(t)), withKeys(g.machine(t))}
	race(t, url, machines, func() {
		// All have read the same head before any may write it.
		var arrived atomic.Int32
		all := make(chan struct{})
		g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
			if isHeadWrite(r) {
				if int(arrived.Add(1)) == len(machines) {
					close(all)
				}
				select {
				case <-all:
				case <-t.Context().Done():
				}
			}
			pass.ServeHTTP(w, r)
		})
	})
}

func s3Credentials(t *testing.T, _ *server, g *gate, url string) {
	// The daemon starts with the right keys, and must not go on using them.
	w := g.machine(t).With("SNAPFS_SANDBOX=job")
	job(withKeys(w))
	ends(t, w.Try("snapfs", "push", url), 1, "no credentials", "AWS_ACCESS_KEY_ID")
	requests, _ := g.count()
	equal(t, "requests without credentials", requests, nil)
	for _, wrong := range []string{"AWS_SECRET_ACCESS_KEY=wrong-secret", "AWS_ACCESS_KEY_ID=UNKNOWN"} {
		for _, args := range [][]string{{"push", url}, {"pull", url, "job"}, {"ls", url}} {
			ends(t, withKeys(w).With(wrong).Try("snapfs", args...), 1, "refused the credentials from AWS_ACCESS_KEY_ID")
		}
	}
	for _, args := range [][]string{{"push", "s3://no-such-bucket/x"}, {"pull", "s3://no-such-bucket/x", "job"}, {"ls", "s3://no-such-bucket"}} {
		ends(t, withKeys(w).Try("snapfs", args...), 1, "no bucket named no-such-bucket")
	}
	ends(t, withKeys(w).Try("snapfs", "pull", url, "job"), 1, "nothing has been pushed")
	inURL := withKeys(w).Try("snapfs", "ls", "s3://KEY:hunter/2@"+bucket)
	if ends(t, inURL, 2, "AWS_ACCESS_KEY_ID"); strings.Contains(inURL.Stderr, "hunter") {
		t.Errorf("a secret in the URL is shown: %s", inURL.Stderr)
	}

	disktest.Write(t, w.Root,
		"home/.aws/credentials=[team]\naws_access_key_id = "+testKey+"\naws_secret_access_key = "+testSecret+"\n",
		"home/.aws/config=[profile team]\nregion = us-east-1\n[profile vault]\ncredential_process = printenv VAULT_ANSWER\n")
	// The daemon was started without this variable.
	w.With("AWS_PROFILE=vault", fmt.Sprintf(`VAULT_ANSWER={"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q}`, testKey, testSecret)).Snapfs("ls", url)
	ends(t, w.With("AWS_PROFILE=other").Try("snapfs", "push", url), 1, "no AWS profile named other")
	w.With("AWS_PROFILE=team").Snapfs("push", url)
	ends(t, withKeys(w).Try("snapfs", "pull", url, "other"), 1, "no sandbox named other")
	ends(t, w.Try("grep", "-r", "-D", "skip", "-e", testSecret, "-e", "wrong-secret", w.Store), 1)
}

func s3Pages(t *testing.T, s *server, g *gate, url string) {
	const many = 1001
	w := job(withKeys(g.machine(t)))
	w.Snapfs("push", url)
	// Empty objects are quick to make. These push the real one onto a second page.
	disktest.Must(t, fanout.New(8).Each(many, func(i int) error {
		return s.put(t.Context(), fmt.Sprintf("pages/sandboxes/a%04d", i), "")
	}))
	g.count()
	list := clitest.JSON[[]api.RemoteSandbox](w, "ls", url)
	equal(t, "the listing", [2]any{len(list), list[len(list)-1].Name}, [2]any{many + 1, "job"})
	requests, _ := g.count()
	later := slices.DeleteFunc(requests, func(r string) bool { return !strings.Contains(r, "continuation-token") })
	equal(t, "requests for a second page", len(later), 1)
}

func s3Damage(t *testing.T, s *server, g *gate, url string) {
	a, b := job(withKeys(g.machine(t))), withKeys(g.machine(t))
	noise(t, a.Mount+"/noise", 1<<20)
	a.Snapfs("push", url)
	var key string
	for o := range s.client.ListObjectsIter(t.Context(), bucket, minio.ListObjectsOptions{Prefix: "damage/packs/"}) {
		key = o.Key
	}
	body, _, _, err := s.client.GetObject(t.Context(), bucket, key, minio.GetObjectOptions{})
	disktest.Must(t, err)
	defer body.Close()
	data, err := io.ReadAll(body)
	disktest.Must(t, err)
	data[len(data)/2]++
	disktest.Must(t, s.put(t.Context(), key, string(data)))

	ends(t, b.Try("snapfs", "pull", url, "job", b.Mount), 1, strings.TrimPrefix(key, "damage/")+" is damaged", "push again")
	equal(t, "the sandboxes after a failed pull", b.Sh(`test ! -e $M; snapfs ls`), "")

	disktest.Must(t, s.client.RemoveObject(t.Context(), bucket, key, minio.RemoveObjectOptions{}))
	a.Snapfs("push", url)
	identical(t, a, pull(b, url))
}

// s3Faults fails each request once: before the server sees it, or after.
func s3Faults(t *testing.T, _ *server, g *gate, url string) {
	a, b := job(withKeys(g.machine(t))), withKeys(g.machine(t))
	a.Snapfs("push", url)
	noise(t, a.Mount+"/noise", 1<<20)
	var n atomic.Int32
	var headWritten atomic.Bool
	g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		switch {
		case isHeadWrite(r) && !headWritten.Swap(true):
			pass.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		case n.Add(1)%2 == 0:
			pass.ServeHTTP(w, r)
		case is(r, http.MethodGet, "packs"):
			whole := httptest.NewRecorder()
			pass.ServeHTTP(whole, r)
			for name, values := range whole.Header() {
				w.Header()[name] = values
			}
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Bytes()[:whole.Body.Len()/2])
		default:
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	a.Snapfs("push", url)
	identical(t, a, pull(b, url))
}

func s3NoConditions(t *testing.T, _ *server, g *gate, url string) {
	g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Header.Get("If-Match") != "" {
			_, _ = io.Copy(io.Discard, r.Body) // and 200, as from a service that pays it no heed
			return
		}
		pass.ServeHTTP(w, r)
	})
	w := job(withKeys(g.machine(t)))
	for range 2 {
		ends(t, w.Try("snapfs", "push", url), 1, "ignores conditional writes")
	}
}

// large is the size of a file that takes four packs.
const large = 28 << 20

// stall lets the first requests for packs through and holds up the rest. It
// returns a channel that is closed when one is held and finished is true.
func stall(g *gate, method string, passing int32, finished func(*http.Request) bool) <-chan struct{} {
	var n atomic.Int32
	var both sync.WaitGroup
	both.Add(2)
	held, done := sync.OnceFunc(both.Done), sync.OnceFunc(both.Done)
	g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if is(r, method, "packs") && n.Add(1) > passing {
			_, _ = io.Copy(io.Discard, r.Body)
			held()
			<-r.Context().Done()
			return
		}
		if pass.ServeHTTP(w, r); finished(r) {
			done()
		}
	})
	reached := make(chan struct{})
	go func() {
		both.Wait()
		close(reached)
	}()
	return reached
}

func resumed(t *testing.T, transfer api.Transfer) {
	t.Helper()
	t.Logf("the second attempt moved %d bytes of %d", transfer.Bytes, large)
	if transfer.Bytes > large-1<<20 {
		t.Error("it started from the beginning")
	}
}

func s3KilledClient(t *testing.T, _ *server, g *gate, url string) {
	a, b := job(withKeys(g.machine(t))), withKeys(g.machine(t))
	noise(t, a.Mount+"/noise", large)

	reached := stall(g, http.MethodPut, 1, func(r *http.Request) bool { return is(r, http.MethodPut, "index") })
	cmd := a.Command("snapfs", "push", url)
	disktest.Must(t, cmd.Start())
	<-reached
	equal(t, "the remote in the middle of a push", b.Snapfs("ls", url), "")
	step(a, "echo the sandbox is still usable >during")
	disktest.Must(t, cmd.Process.Kill())
	_ = cmd.Wait()
	g.intercept(nil)
	ends(t, b.Try("snapfs", "pull", url, "job"), 1, "no sandbox named job")
	resumed(t, clitest.JSON[api.Transfer](a, "push", url))

	// The daemon does the work, so this time it is killed.
	stall(g, http.MethodGet, 3, func(*http.Request) bool { return true })
	daemon := b.DaemonPID()
	result := background(b, "pull", url, "job", b.Mount)
	b.Eventually("a pack is stored", func() bool { return b.Sh(`find $SNAPFS_STORE/packs -size +3M`) != "" })
	b.Kill(daemon, 9)
	equal(t, "the exit status", (<-result).Code, 1)
	g.intercept(nil)
	equal(t, "the sandboxes after half a pull", b.Snapfs("ls"), "")
	resumed(t, clitest.JSON[api.Transfer](b, "pull", url, "job", b.Mount))
	identical(t, a, b.With("SNAPFS_SANDBOX=job"))
}

// TestKilledServer kills it once, in the middle of both a push and a pull.
func TestKilledServer(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	up, down, url := s.gate(t), s.gate(t), "s3://"+bucket
	a, b := job(withKeys(up.machine(t))), withKeys(down.machine(t))
	noise(t, a.Mount+"/noise", large)
	a.Snapfs("push", url+"/first")

	dead, pulling := make(chan struct{}), make(chan struct{})
	die := sync.OnceFunc(func() {
		s.kill()
		close(dead)
	})
	t.Cleanup(die)
	var read, written atomic.Int32
	down.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if is(r, http.MethodGet, "packs") && read.Add(1) == 3 {
			close(pulling)
			<-dead
		}
		pass.ServeHTTP(w, r)
	})
	up.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if is(r, http.MethodPut, "packs") && written.Add(1) > 1 {
			<-dead
		}
		if pass.ServeHTTP(w, r); is(r, http.MethodPut, "index") {
			die()
		}
	})
	patient := background(b.With("AWS_MAX_ATTEMPTS=30"), "pull", url+"/first", "job", b.Mount)
	select {
	case <-pulling:
	case r := <-patient:
		t.Fatalf("the pull ended early: %+v", r)
	}
	ends(t, a.With("AWS_MAX_ATTEMPTS=2").Try("snapfs", "push", url), 1, "connection", "Try again")
	up.intercept(nil)

	s.start()
	equal(t, "the remote after half a push", a.Snapfs("ls", url), "")
	resumed(t, clitest.JSON[api.Transfer](a, "push", url))
	ends(t, <-patient, 0)
	identical(t, a, b.With("SNAPFS_SANDBOX=job"))
	identical(t, a, pull(withKeys(up.machine(t)), url))
}
