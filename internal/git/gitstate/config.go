package gitstate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// ErrConfig reports that git, which reads and writes config files for a merge, is
// missing or rejects one of them.
var ErrConfig = errors.New("git cannot read it")

// ConfigMerge is a change to one config file that is to be made in another.
type ConfigMerge struct {
	// From and To are the file before and after the change.
	From, To []byte
	// Into keeps its order and its comments.
	Into []byte
	// Overrule lets the change win the keys that Into has changed too.
	Overrule bool
}

// Merge makes the change key by key, with git, below tempDir. It also lists the keys
// that the two sides have given different values.
func (c ConfigMerge) Merge(ctx context.Context, tempDir string) (text []byte, disputed []string, err error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, nil, fmt.Errorf("%w: install git", ErrConfig)
	}
	r := &Scratch{ctx: ctx, program: program}
	if r.dir, err = os.MkdirTemp(tempDir, "git-"); err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(r.dir) //nolint:errcheck // It is only scratch space.
	// Into comes last, so that its text is the one left in the file.
	from, _ := r.readConfig(c.From)
	to, keys := r.readConfig(c.To)
	into, _ := r.readConfig(c.Into)
	if exit := new(exec.ExitError); ctx.Err() == nil && errors.As(r.err, &exit) {
		return nil, nil, fmt.Errorf("%w: mend its syntax", ErrConfig)
	}
	for _, key := range append(keys, slices.Sorted(maps.Keys(from))...) {
		values, ok := mergeValues(key, from[key], into[key], to[key])
		if !ok && !slices.Contains(disputed, key) {
			disputed = append(disputed, key)
		}
		if ok || c.Overrule {
			r.setConfig(key, into[key], values)
			into[key], from[key] = values, to[key]
		}
	}
	text, err = os.ReadFile(filepath.Join(r.dir, configCopy))
	return text, disputed, errors.Join(r.err, err)
}

// configCopy is a name under which git does not take a file for its own settings.
const configCopy = "settings"

// readConfig writes the file, and returns its values by key, and its keys in order.
func (r *Scratch) readConfig(text []byte) (values map[string][]string, keys []string) {
	r.fail(os.WriteFile(filepath.Join(r.dir, configCopy), text, 0o600))
	values = map[string][]string{}
	for item := range strings.SplitSeq(r.git("", "config", "--file", configCopy, "--null", "--list"), "\x00") {
		key, value, hasValue := strings.Cut(item, "\n")
		if key == "" {
			continue
		}
		if !hasValue {
			value = "true"
		}
		if values[key] == nil {
			keys = append(keys, key)
		}
		values[key] = append(values[key], value)
	}
	return values, keys
}

func (r *Scratch) setConfig(key string, old, values []string) {
	config := func(action string, value ...string) {
		r.git("", append([]string{"config", "--file", configCopy, action, "--", key}, value...)...)
	}
	switch {
	case startsWith(values, old):
		values = values[len(old):]
	case len(values) == 0:
		config("--unset-all")
	default:
		config("--replace-all", values[0])
		values = values[1:]
	}
	for _, value := range values {
		config("--add", value)
	}
}

// mergeValues merges the values of one key. If they conflict, it returns theirs.
func mergeValues(key string, base, ours, theirs []string) (merged []string, ok bool) {
	switch {
	case slices.Equal(base, theirs):
		return ours, true
	case slices.Equal(base, ours), slices.Equal(ours, theirs):
		return theirs, true
	}
	// Both may add to a list. A first value on each side is no sign of one.
	isList := len(base) > 0 || key == "include.path" ||
		strings.HasPrefix(key, "remote.") && (strings.HasSuffix(key, ".fetch") || strings.HasSuffix(key, ".push"))
	if !isList || !startsWith(ours, base) || !startsWith(theirs, base) {
		return theirs, false
	}
	merged = slices.Clone(ours)
	for _, value := range theirs[len(base):] {
		if !slices.Contains(merged, value) {
			merged = append(merged, value)
		}
	}
	return merged, true
}

func startsWith(list, start []string) bool {
	return len(list) >= len(start) && slices.Equal(list[:len(start)], start)
}
