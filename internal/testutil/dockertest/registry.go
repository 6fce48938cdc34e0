package dockertest

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
)

// Registry serves the image "app", to the user "me" with the password "pw" alone, and
// returns its address on loopback. The image has no programs.
func Registry(tb testing.TB) string {
	digest := func(data string) string { return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(data))) }
	layer := string(Layer())
	config := fmt.Sprintf(`{"architecture":%q,"os":"linux","config":{},"rootfs":{"type":"layers","diff_ids":[%q]}}`, runtime.GOARCH, digest(layer))
	const kind = "application/vnd.docker.distribution.manifest.v2+json"
	manifest := fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,
		"config":{"mediaType":"application/vnd.docker.container.image.v1+json","size":%d,"digest":%q},
		"layers":[{"mediaType":"application/vnd.docker.image.rootfs.diff.tar.gzip","size":%d,"digest":%q}]}`,
		kind, len(config), digest(config), len(layer), digest(layer))
	files := map[string]string{
		"/v2/": "{}", "/v2/app/manifests/latest": manifest, "/v2/app/manifests/" + digest(manifest): manifest,
		"/v2/app/blobs/" + digest(config): config, "/v2/app/blobs/" + digest(layer): layer,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "me" || password != "pw" {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
		} else if content, ok := files[r.URL.Path]; ok {
			w.Header().Set("Content-Type", kind)
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	tb.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
