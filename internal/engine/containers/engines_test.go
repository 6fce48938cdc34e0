package containers

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// mockEngine serves as much of a container engine as connecting needs, on a
// socket of its own. It calls asked before each answer.
func mockEngine(t *testing.T, asked func()) container.Endpoint {
	dir, err := os.MkdirTemp("", "engine") // a socket's path must be short
	disktest.Must(t, err)
	socket := filepath.Join(dir, "s")
	listener, err := net.Listen("unix", socket)
	disktest.Must(t, err)
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		asked()
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, "{}")
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _, _ = server.Close(), os.RemoveAll(dir) })
	return container.Endpoint{Host: "unix://" + socket}
}

// stalledEngine is a mockEngine that answers nothing before resume is called.
func stalledEngine(t *testing.T) (at container.Endpoint, reached <-chan struct{}, resume func()) {
	asked, resumed := make(chan struct{}), make(chan struct{})
	announce := sync.OnceFunc(func() { close(asked) })
	at = mockEngine(t, func() {
		announce()
		<-resumed
	})
	return at, asked, func() { close(resumed) }
}

func TestSlowContainerEngineHoldsUpNoOther(t *testing.T) {
	e := newFixture(t, nil).engines
	slow, reached, resume := stalledEngine(t)
	quick := mockEngine(t, func() {})
	connected := make(chan error)
	go func() {
		_, err := e.connect(t.Context(), slow)
		connected <- err
	}()
	<-reached
	limit := time.AfterFunc(15*time.Second, resume)
	_, err := e.connect(t.Context(), quick)
	disktest.Must(t, err)
	if !limit.Stop() {
		t.Fatal("connecting to another engine was held up")
	}
	resume()
	disktest.Must(t, <-connected)
	if rec, err := e.readUsed(); err != nil || len(rec.Endpoints) != 2 {
		t.Errorf("the record is %+v, %v", rec, err)
	}
}

func TestSweepThatCannotConnectHoldsUpNoStep(t *testing.T) {
	e := newFixture(t, nil).engines
	slow, reached, resume := stalledEngine(t)
	defer resume()
	ctx, cancel := context.WithCancel(t.Context())
	swept := make(chan error)
	used, err := json.Marshal(usedEngines{Endpoints: []container.Endpoint{slow}})
	disktest.Must(t, errors.Join(err, writePrivate(e.path(enginesFile), used)))
	go func() { swept <- e.sweep(ctx) }()
	<-reached
	if e.sweeping.TryRLock() {
		e.sweeping.RUnlock()
	} else {
		t.Error("steps in containers are kept out")
	}
	cancel()
	if <-swept == nil {
		t.Error("the engine that was not reached is not reported")
	}
}

func TestInstanceIsSavedAfterAFailedWrite(t *testing.T) {
	f := newFixture(t, nil)
	obstacle := strings.TrimSuffix(f.file(), ".json") + ".new"
	disktest.Must(t, os.MkdirAll(obstacle, 0o700))
	in := instance{set: f.Set, key: "k"}
	if in.save() == nil {
		t.Fatal("the write did not fail")
	}
	disktest.Must(t, os.Remove(obstacle))
	disktest.Must(t, in.save())
	if all, err := openFixture(t, f.rec).instances(); err != nil || len(all) != 1 {
		t.Fatalf("the file holds %v, %v", all, err)
	}
}
