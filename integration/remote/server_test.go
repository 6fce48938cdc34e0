package remote

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

const (
	testKey    = "TESTACCESSKEY"
	testSecret = "test-secret-of-no-real-account"
	bucket     = "sandboxes"
)

// server is a SeaweedFS of one test's own. It listens on 127.0.0.1 alone.
type server struct {
	t       testing.TB
	dir     string
	address string
	ports   []string
	cmd     *exec.Cmd
	client  minio.Core
}

func newServer(t testing.TB) *server {
	t.Helper()
	s := &server{t: t, dir: t.TempDir()}
	disktest.Write(t, s.dir, fmt.Sprintf(
		`s3.json={"identities": [{"name": "test", "credentials": [{"accessKey": %q, "secretKey": %q}], "actions": ["Admin", "Read", "List", "Write"]}]}`,
		testKey, testSecret))
	// A master that has just started would wait long between making volumes.
	disktest.Write(t, s.dir, "master.toml=[master.volume_growth]\ncopy_1 = 1\n")
	for _, part := range []string{"master", "volume", "filer", "s3"} {
		for _, kind := range []string{"port.grpc", "port"} {
			port := reservePort(t)
			s.address, s.ports = "127.0.0.1:"+port, append(s.ports, fmt.Sprintf("-%s.%s=%s", part, kind, port))
		}
	}
	client, err := minio.New(s.address, &minio.Options{
		Creds: credentials.NewStaticV4(testKey, testSecret, ""), Region: "us-east-1", MaxRetries: 1, Transport: &http.Transport{},
	})
	disktest.Must(t, err)
	s.client = minio.Core{Client: client}
	s.start()
	t.Cleanup(s.kill)
	return s
}

func (s *server) start() {
	s.t.Helper()
	s.cmd = exec.Command(testenv.Program(s.t, "weed", "seaweedfs"), append([]string{
		"-logtostderr", "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-master.peers=none",
		"-master.electionTimeout=500ms", "-master.heartbeatInterval=50ms",
		"-master.volumeSizeLimitMB=1024", "-volume.max=32", "-volume.minFreeSpace=0", "-filer", "-filer.localSocket=filer.sock",
		"-s3", "-s3.config=s3.json", "-s3.ip.bind=127.0.0.1", "-s3.port.iceberg=0", "-s3.iam=false", "-s3.localSocket=s3.sock",
	}, s.ports...)...)
	log, err := os.Create(filepath.Join(s.dir, "log"))
	disktest.Must(s.t, err)
	defer log.Close()
	s.cmd.Dir, s.cmd.Stdout, s.cmd.Stderr = s.dir, log, log
	s.cmd.Env = []string{"HOME=" + s.dir, "TMPDIR=" + s.dir, "AWS_EC2_METADATA_DISABLED=true"}
	disktest.Must(s.t, s.cmd.Start())

	// It says in no way when it is ready but by storing something.
	ctx, cancel := context.WithTimeout(s.t.Context(), 90*time.Second)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		_ = s.client.MakeBucket(ctx, bucket, minio.MakeBucketOptions{})
		if err = s.put(ctx, "ready", "ready"); err == nil {
			return
		} else if ctx.Err() != nil {
			s.kill()
			text, _ := os.ReadFile(log.Name())
			s.t.Fatalf("SeaweedFS did not start: %v\n%s", err, text)
		}
	}
}

func (s *server) kill() {
	_ = s.cmd.Process.Kill() // it may be dead already
	_ = s.cmd.Wait()
	// It puts these in /tmp, whatever it is told.
	for _, flag := range s.ports {
		if part, port, ok := strings.Cut(flag[1:], ".port.grpc="); ok {
			_ = os.Remove("/tmp/seaweedfs-" + part + "-grpc-" + port + ".sock")
		}
	}
}

func (s *server) put(ctx context.Context, key, content string) error {
	_, err := s.client.PutObject(ctx, bucket, key, strings.NewReader(content), int64(len(content)), "", "", minio.PutObjectOptions{})
	return err
}

// gate stands before a server, counts what passes, and lets a test step in.
type gate struct {
	url string

	mu       sync.Mutex
	requests []string
	sent     int64
	step     func(w http.ResponseWriter, r *http.Request, pass http.Handler)
}

func (s *server) gate(t *testing.T) *gate {
	g := new(gate)
	target := &url.URL{Scheme: "http", Host: s.address}
	proxy := &httputil.ReverseProxy{
		Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Host = r.In.Host // which is signed
		},
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		g.mu.Lock()
		g.requests, g.sent = append(g.requests, r.Method+" "+r.RequestURI), g.sent+r.ContentLength
		step := g.step
		g.mu.Unlock()
		if step == nil {
			proxy.ServeHTTP(w, r)
		} else {
			step(w, r, proxy)
		}
	}))
	t.Cleanup(front.Close)
	g.url = front.URL
	return g
}

func (g *gate) intercept(step func(w http.ResponseWriter, r *http.Request, pass http.Handler)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.step = step
}

// count returns the requests, and the bytes of their bodies, since it was last called.
func (g *gate) count() (requests []string, sent int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	requests, sent, g.requests, g.sent = g.requests, g.sent, nil, 0
	return requests, sent
}

// machine is a world that knows of no service but the gate, and of no credentials.
func (g *gate) machine(t *testing.T) *clitest.World {
	return clitest.New(t).With("AWS_ENDPOINT_URL="+g.url, "AWS_EC2_METADATA_DISABLED=true")
}

func withKeys(w *clitest.World) *clitest.World {
	return w.With("AWS_ACCESS_KEY_ID="+testKey, "AWS_SECRET_ACCESS_KEY="+testSecret)
}
