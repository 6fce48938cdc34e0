//go:build linux

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/engine"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// A play is one run through a history. The first is undisturbed and writes the script
// of outcomes; the later ones have faults, and must come to the same outcomes.
type play struct {
	*engine.Engine
	t        *testing.T
	dir      string
	env      []string
	saboteur *saboteur
	script   *[]outcome
	next     int
	faults   int
}

// An outcome is what a command answered, and the files after it.
type outcome struct {
	answer string
	files  disktest.Listing
}

// rehearse plays a history without faults, and then with them.
func rehearse(t *testing.T, env []string, history func(*play)) {
	var script []outcome
	perform(t, env, &saboteur{}, &script, history)
	s := &saboteur{failed: map[uintptr]bool{}}
	// The second play reaches what lies behind a fault that a command overcame.
	faults := perform(t, env, s, &script, history) + perform(t, env, s, &script, history)
	if faults < len(script) {
		t.Errorf("only %d reads and writes failed in %d commands", faults, len(script))
	}
}

func perform(t *testing.T, env []string, s *saboteur, script *[]outcome, history func(*play)) (faults int) {
	p := &play{t: t, dir: disktest.TempDir(t), env: env, saboteur: s, script: script}
	var opened atomic.Pointer[engine.Engine]
	// Without a cache, every look at a tree can fail.
	disk := &castest.Disk{BeforeWrite: s.strike, BeforeRead: func(int) error {
		if e := opened.Load(); e != nil {
			e.DropCache()
		}
		return s.strike()
	}}
	var err error
	p.Engine, err = engine.Open(p.path("store"), engine.Options{Linked: true, Store: cas.Options{FS: disk}})
	disktest.Must(t, err)
	opened.Store(p.Engine)
	defer func() { disktest.Must(t, p.Close()) }()
	history(p)
	if checked, err := p.Check(t.Context(), api.CheckRequest{ReadData: true}); err != nil || len(checked.Problems) > 0 {
		t.Fatalf("the store has %+v (%v)", checked.Problems, err)
	}
	return p.faults
}

func (p *play) path(name string) string { return filepath.Join(p.dir, name) }

// sh runs a script in a directory of the play.
func (p *play) sh(dir, script string) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.t.Context(), time.Minute)
	defer cancel()
	// The child enters the directory by itself, since this process may serve it.
	cmd := exec.CommandContext(ctx, "sh", "-ec", `cd "$0"; `+script, p.path(dir))
	cmd.Env = p.environ()
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// environ makes git's commits the same in every play.
func (p *play) environ() []string {
	env := []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir, "GIT_CONFIG_NOSYSTEM=1"}
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		env = append(env, role+"_NAME=Test", role+"_EMAIL=test@example.com", role+"_DATE=1700000000 +0000")
	}
	return append(env, p.env...)
}

// files lists the source and the sandboxes. Of git's own files it has only the branches.
func (p *play) files() disktest.Listing {
	list, err := disktest.Scan(p.path("work"), 0)
	disktest.Must(p.t, err)
	maps.DeleteFunc(list, func(path, _ string) bool {
		_, inGit, ok := strings.Cut(path, ".git")
		return ok && inGit != "ignore" && !strings.HasPrefix(inGit, "/refs/heads/")
	})
	return list
}

type callKind int

const (
	reading callKind = iota
	changing
	failing
)

// do makes a call, and repeats it for as long as it fails of a fault and changes nothing.
func do[Q, R any](p *play, call func(context.Context, Q) (R, error), req Q) R {
	p.t.Helper()
	return try(p, changing, call, req)
}

// refused is do for a call that fails even without a fault.
func refused[Q, R any](p *play, call func(context.Context, Q) (R, error), req Q) {
	p.t.Helper()
	try(p, failing, call, req)
}

// ask is do for a call that changes nothing, and so is repeated after any fault.
func ask[Q, R any](p *play, call func(context.Context, Q) (R, error), req Q) R {
	p.t.Helper()
	return try(p, reading, call, req)
}

func try[Q, R any](p *play, kind callKind, call func(context.Context, Q) (R, error), req Q) R {
	p.t.Helper()
	if p.saboteur.failed == nil {
		result, err := call(p.t.Context(), req)
		if (err != nil) != (kind == failing) {
			p.t.Fatalf("without a fault, %T gave the error %v", req, err)
		}
		*p.script = append(*p.script, outcome{p.gist(result, err), p.files()})
		return result
	}
	cause := syscall.EIO.Error()
	want, before := (*p.script)[p.next], p.files()
	p.next++
	for {
		var warned atomic.Bool
		ctx := notify.To(p.t.Context(), notify.Listener{Note: func(text string) {
			if strings.Contains(text, cause) {
				warned.Store(true)
			}
		}})
		p.DropCache()
		p.saboteur.arm()
		result, err := call(ctx, req)
		struck := p.saboteur.disarm()
		files, answer := p.files(), p.gist(result, err)
		if struck != "" {
			p.faults++
		}
		told := struck != "" && (warned.Load() || strings.Contains(fmt.Sprint(result, err), cause))
		if !told && answer != want.answer {
			p.t.Errorf("%T answered\n%.300q\nand not\n%.300q\n(%v), with a fault in:%s", req, answer, want.answer, err, struck)
		}
		unchanged := files.Diff(before) == ""
		if struck != "" && unchanged && (kind != changing || told && err != nil) {
			continue
		}
		if diff := files.Diff(want.files); diff != "" {
			p.t.Fatalf("after %+v (%v):\n%s\nwith a fault in:%s", req, err, diff, struck)
		}
		return result
	}
}

// lasting are the fields of answers that depend neither on the time nor on how often a command was tried.
var lasting = []string{"path", "old_path", "status", "patch", "text", "content", "added", "modified", "deleted", "renamed",
	"source_moved", "conflicts", "reason", "ignored", "tool", "lines_added", "lines_deleted"}

// gist returns what must be the same in the answers of all plays.
func (p *play) gist(result any, err error) string {
	if err != nil {
		cause, _, _ := strings.Cut(err.Error(), "\n")
		return "error: " + strings.ReplaceAll(cause, p.dir, "")
	}
	var tree any
	text, err := json.Marshal(result)
	disktest.Must(p.t, err)
	disktest.Must(p.t, json.Unmarshal(text, &tree))
	return strings.ReplaceAll(strings.Join(leaves("text", tree), "\n"), p.dir, "")
}

func leaves(key string, value any) (lines []string) {
	switch v := value.(type) {
	case map[string]any:
		if path, _ := v["path"].(string); strings.Contains(path, ".git/") || strings.Contains(path, "/trial-") {
			return nil
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			lines = append(lines, leaves(key, v[key])...)
		}
	case []any:
		for _, item := range v {
			lines = append(lines, leaves(key, item)...)
		}
	default:
		if slices.Contains(lasting, key) {
			lines = append(lines, fmt.Sprint(key, "=", v))
		}
	}
	return lines
}
