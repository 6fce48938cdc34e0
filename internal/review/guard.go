package review

import (
	"context"
	"crypto/subtle"
	"net"
	"net/http"
	"strings"
	"sync"
)

// policy lets the page load only its own files and the pictures that come inside JSON.
// Trusted types make the browser refuse any assignment of a string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// guard passes on only the requests of the page itself, without the secret that starts
// their path. The secret is not in a cookie, since browsers send those to every port.
func guard(host, secret string, next http.Handler) http.Handler {
	next = http.StripPrefix("/"+secret, next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", policy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")

		given, _, hasRest := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
		origin := r.Header.Get("Origin")
		switch {
		case r.Host != host || origin != "" && origin != "http://"+host:
			http.Error(w, "snapfs answers only its own page, at "+host+".", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(given), []byte(secret)) != 1:
			http.Error(w, `Open the whole address that "snapfs review" printed.`, http.StatusForbidden)
		case peerError(r) != nil:
			http.Error(w, peerError(r).Error(), http.StatusForbidden)
		case !hasRest:
			http.Redirect(w, r, "/"+secret+"/", http.StatusFound)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

type peerCheckKey struct{}

// withPeerCheck lets a connection's requests share one check of who made it.
func withPeerCheck(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(ctx, peerCheckKey{}, sync.OnceValue(func() error { return refuseOtherUser(conn) }))
}

func peerError(r *http.Request) error {
	return r.Context().Value(peerCheckKey{}).(func() error)()
}
