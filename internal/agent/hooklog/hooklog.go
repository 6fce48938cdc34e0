// Package hooklog records when hooks fired, and their failures, which they cannot report
// to the agent. It keeps plain files in the store, so that it works without the daemon.
package hooklog

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/wire"
)

const (
	maxSize = 256 << 10
	// remembered is how long a failure is worth showing.
	remembered = 24 * time.Hour
)

// Path is the log's file, which holds a JSON object a line.
func Path(store string) string { return filepath.Join(store, "hooks.log") }

// requireStore fails if no daemon has ever used the directory, because a stray file
// would keep that directory from becoming a store.
func requireStore(store string) error {
	if _, err := os.Lstat(wire.Log(store)); err == nil {
		return nil
	}
	_, err := os.Lstat(wire.Socket(store))
	return err
}

// Add records a failure, in a store that a daemon has used.
func Add(store string, failure api.HookFailure) error {
	if err := requireStore(store); err != nil {
		return err
	}
	failure.Time = time.Now()
	line, err := json.Marshal(failure)
	if err != nil {
		return err
	}
	flags := os.O_WRONLY | os.O_CREATE | os.O_APPEND
	if info, err := os.Stat(Path(store)); err == nil && info.Size() > maxSize {
		flags |= os.O_TRUNC
	}
	f, err := os.OpenFile(Path(store), flags, 0o600)
	if err != nil {
		return err
	}
	_, err = f.Write(append(line, '\n'))
	return errors.Join(err, f.Close())
}

// Recent lists the failures of the last day, oldest first.
func Recent(store string) (failures []api.HookFailure) {
	data, _ := os.ReadFile(Path(store)) // most stores have none
	for line := range bytes.Lines(data) {
		var f api.HookFailure
		if json.Unmarshal(line, &f) == nil && time.Since(f.Time) < remembered {
			failures = append(failures, f)
		}
	}
	return failures
}
