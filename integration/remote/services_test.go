package remote

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// refuse answers with an error of S3's.
func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code><Message>refused</Message></Error>", code)
}

// s3Unquoted has a service that matches no version in quotes.
func s3Unquoted(t *testing.T, _ *server, g *gate, url string) {
	var ignoring atomic.Bool
	g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		switch condition := r.Header.Get("If-Match"); {
		case strings.HasPrefix(condition, `"`):
			refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed")
		case condition != "" && ignoring.Load():
			_, _ = io.Copy(io.Discard, r.Body)
		default:
			pass.ServeHTTP(w, r)
		}
	})
	a := job(withKeys(g.machine(t)))
	a.Snapfs("push", url)
	step(a, "echo more >second")
	a.Snapfs("push", url)
	identical(t, a, pull(withKeys(g.machine(t)), url))

	ignoring.Store(true)
	ends(t, a.Try("snapfs", "push", url+"-ignoring"), 1, "ignores conditional writes")
}

func s3NoMatch(t *testing.T, _ *server, g *gate, url string) {
	g.intercept(func(w http.ResponseWriter, r *http.Request, pass http.Handler) {
		if r.Header.Get("If-Match") != "" {
			refuse(w, r, http.StatusPreconditionFailed, "PreconditionFailed")
			return
		}
		pass.ServeHTTP(w, r)
	})
	ends(t, job(withKeys(g.machine(t))).Try("snapfs", "push", url), 1, "whose condition holds")
}

// s3Renewal lets the credentials expire in the middle of a push. The caller
// stands in the sandbox, where the command that gives them finds its file.
func s3Renewal(t *testing.T, _ *server, g *gate, url string) {
	w := job(g.machine(t))
	disktest.Write(t, w.Root, `home/.aws/config=[default]`+"\n"+`credential_process = test ! -e "$HOME/broken" && echo >>"$HOME/asked" && cat keys.json`+"\n")
	disktest.Write(t, w.Mount, fmt.Sprintf(`keys.json={"Version": 1, "AccessKeyId": %q, "SecretAccessKey": %q}`, testKey, testSecret))
	var expired, breaking atomic.Bool
	g.intercept(func(rw http.ResponseWriter, r *http.Request, pass http.Handler) {
		if !is(r, http.MethodPut, "packs") || expired.Swap(true) {
			pass.ServeHTTP(rw, r)
			return
		}
		if breaking.Load() {
			disktest.Write(t, w.Root, "home/broken=")
		}
		refuse(rw, r, http.StatusBadRequest, "ExpiredToken")
	})
	w.In(w.Mount).Snapfs("push", url)
	equal(t, "how often the credentials were asked for", strings.TrimSpace(w.Sh(`wc -l <"$HOME/asked"`)), "2")

	step(w, "echo more >second")
	expired.Store(false)
	breaking.Store(true)
	ends(t, w.In(w.Mount).Try("snapfs", "push", url), 1, "credential_process failed")
}
