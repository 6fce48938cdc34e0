package hooklog

import (
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// heardDir, in the store, has a file for each agent and each directory in which it was
// started. The file's time is that of the agent's latest event.
const heardDir = "hooks.heard"

// Heard says that an agent's hooks have fired.
type Heard struct {
	Agent string   `json:"agent"`
	Dir   api.Text `json:"dir"`
	// Sandbox is that of the run in which the agent was started, if any.
	Sandbox string `json:"sandbox,omitempty"`
	// Settings lists the project's files that held the hooks when the agent started.
	Settings []api.Text `json:"settings,omitempty"`

	Time time.Time `json:"-"`
}

func (h Heard) path(store string) string {
	sum := fnv.New64a()
	fmt.Fprint(sum, h.Dir, "\x00", h.Sandbox)
	return filepath.Join(store, heardDir, fmt.Sprintf("%s-%016x", h.Agent, sum.Sum64()))
}

// Save records h, with the present time. Like [Add], it needs a store that has been used.
func (h Heard) Save(store string) error {
	if err := requireStore(store); err != nil {
		return err
	}
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Join(store, heardDir), 0o700); err != nil {
		return err
	}
	return os.WriteFile(h.path(store), data, 0o600)
}

// Touch sets the time of a saved h to the present. It fails if h was never saved.
func (h Heard) Touch(store string) error {
	now := time.Now()
	return os.Chtimes(h.path(store), now, now)
}

// HeardIn lists what was heard in or below any of dirs, oldest first.
func HeardIn(store string, dirs ...string) (all []Heard) {
	entries, _ := os.ReadDir(filepath.Join(store, heardDir)) // most stores have none
	for _, entry := range entries {
		var h Heard
		data, readErr := os.ReadFile(filepath.Join(store, heardDir, entry.Name()))
		info, statErr := entry.Info()
		if errors.Join(readErr, statErr, json.Unmarshal(data, &h)) != nil {
			continue // a hook is writing it
		}
		h.Time = info.ModTime()
		if slices.ContainsFunc(dirs, func(dir string) bool { return abspath.Within(string(h.Dir), dir) }) {
			all = append(all, h)
		}
	}
	slices.SortFunc(all, func(a, b Heard) int { return a.Time.Compare(b.Time) })
	return all
}

// States gives each agent's latest time in a result of [HeardIn].
func States(heard []Heard) (states []api.HookState) {
	for _, h := range heard {
		states = slices.DeleteFunc(states, func(s api.HookState) bool { return s.Agent == h.Agent })
		states = append(states, api.HookState{Agent: h.Agent, LastHeard: h.Time})
	}
	return states
}

// ForgetSettings drops what was heard through a file of settings, so that hooks which
// were uninstalled on purpose are not missed.
func ForgetSettings(store, file string) (err error) {
	for _, h := range HeardIn(store, "/") {
		if slices.Contains(h.Settings, api.Text(file)) {
			err = errors.Join(err, os.Remove(h.path(store)))
		}
	}
	return err
}
