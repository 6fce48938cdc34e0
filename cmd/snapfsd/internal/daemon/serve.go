// Package daemon is the life of the process that owns a store for the command
// line: starting in the background, serving, and leaving.
package daemon

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"sync"
	"syscall"
	"time"

	"github.com/snapfs-go/snapfs/internal/config/xdg"
	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/server"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
	"github.com/snapfs-go/snapfs/internal/version"
)

// heartbeat is how often the daemon looks whether to leave or to free memory.
const heartbeat = 2 * time.Second

// Options says how to serve.
type Options struct {
	// Store is the store's absolute path.
	Store string
	// Idle is how long to stay with no call and nothing open. Zero is for ever.
	Idle time.Duration
	// Detached says that [Start] waits on the standard streams, and that they
	// are to go to the log once the daemon listens.
	Detached bool
}

// Serve owns a store until it is signalled, stopped or idle. It then saves and
// unmounts everything. It is meant to be all that its process does.
func Serve(opts Options) error {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	// Losing the reader of standard error is no reason to drop mounts.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if err := errors.Join(prepareStore(opts.Store), os.Chdir("/")); err != nil {
		return err
	}

	file := new(logFile)
	var sink io.Writer = file
	if !opts.Detached {
		sink = io.MultiWriter(file, os.Stderr)
	}
	log := slog.New(slog.NewTextHandler(sink, nil))
	slog.SetDefault(log)

	e, err := engine.Open(opts.Store, engine.Options{Log: log, Settings: xdg.Settings()})
	if err != nil {
		return err
	}
	closeEngine := sync.OnceValue(e.Close)
	// Only now is the directory known to be a store, and ours.
	if err := file.open(wire.Log(e.Dir())); err != nil {
		// On a full disk, the commands that make room must still work.
		log.Warn("cannot keep a log", "error", err)
	}
	s, err := server.Start(e, server.Options{Stop: closeEngine, Log: log})
	if err != nil {
		return errors.Join(err, closeEngine())
	}
	log.Info("serving", "store", e.Dir(), "pid", os.Getpid(), "version", version.String())
	if opts.Detached {
		err = detach(file.file)
	}
	if err == nil {
		log.Info("leaving", "reason", await(s, e, opts.Idle, signals))
	}
	return errors.Join(err, s.Close(), closeEngine())
}

// await returns the reason to leave.
func await(s *server.Server, e *engine.Engine, idle time.Duration, signals <-chan os.Signal) string {
	interval := heartbeat
	if idle > 0 {
		interval = min(interval, idle)
	}
	tick := time.NewTicker(interval)
	defer tick.Stop()
	var memory trimmer
	for {
		select {
		case sig := <-signals:
			return sig.String()
		case <-s.Stopped():
			return "asked to stop"
		case <-tick.C:
		}
		switch {
		case idle > 0 && s.Retire(idle, e.Idle):
			return "idle"
		case !s.Reachable():
			// Nobody could stop this daemon, or start another.
			return "the socket is gone"
		}
		memory.trimIfQuiet(e.DropCache)
	}
}
