package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/mountview"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// worktree makes or removes a sandbox in place of a git worktree, and returns
// what to print.
func worktree(ctx context.Context, c client.Client, req api.HookRequest, p payload) (string, error) {
	all, err := client.Do(ctx, c, api.CallList, api.Empty{})
	if err != nil {
		return "", err
	}
	if p.Event == worktreeRemove {
		return "", removeWorktree(ctx, c, all, p.Worktree)
	}
	if p.Name == "" {
		return "", errors.New("the event has no name")
	}
	sandbox, err := createWorktree(ctx, c, all, req, p.Name)
	if err != nil {
		return "", err
	}
	if !mountview.Sees(sandbox) {
		return "", api.Errorf(api.ErrUnavailable, "the agent cannot see %s: the daemon is in another mount namespace\n"+
			"Start the agent again, now that it is mounted.", phrase.Quote(string(sandbox.Path)))
	}
	return string(sandbox.Path) + "\n", nil
}

func createWorktree(ctx context.Context, c client.Client, all []api.Sandbox, req api.HookRequest, slug string) (api.Sandbox, error) {
	project, err := filepath.EvalSymlinks(string(cmp.Or(req.Project, req.Cwd)))
	if err != nil {
		return api.Sandbox{}, err
	}
	// An agent that is in a sandbox already gets a fork of it.
	parent := slices.IndexFunc(all, func(s api.Sandbox) bool {
		return s.Path != s.Source && s.Path != "" && (s.Name == req.Sandbox || abspath.Within(project, string(s.Path)))
	})
	source := api.Text(project)
	if parent >= 0 {
		source = all[parent].Source
	}
	name, exists := worktreeName(all, source, slug)
	switch {
	case exists:
		return client.Do(ctx, c, api.CallMount, api.MountRequest{Target: api.Target{Sandbox: name}})
	case parent >= 0:
		return forkInSight(ctx, c, api.ForkRequest{Target: api.Target{Sandbox: all[parent].Name}, Name: name})
	}
	// The project's settings might choose no isolation at all.
	return client.Do(ctx, c, api.CallCreate, api.CreateRequest{Caller: req.Caller, Source: source, Name: name, Strategy: "snapshot"})
}

// forkInSight makes a fork that this process can see. A run has its own mount
// namespace, which on some systems no later mount reaches. The fork is then a copy.
func forkInSight(ctx context.Context, c client.Client, req api.ForkRequest) (api.Sandbox, error) {
	fork, err := client.Do(ctx, c, api.CallFork, req)
	if err != nil || mountview.Sees(fork) {
		return fork, err
	}
	// All that it holds is its parent's too.
	if _, err := client.Do(ctx, c, api.CallRemove, api.RemoveRequest{Target: api.Target{Sandbox: fork.ID}, Force: true}); err != nil {
		return fork, err
	}
	req.Copy = true
	return client.Do(ctx, c, api.CallFork, req)
}

// worktreeName names the sandbox of one worktree of one project. If another worktree
// could get the same name, a hash of the project and the slug is added.
func worktreeName(all []api.Sandbox, source api.Text, slug string) (name string, exists bool) {
	stem := names.WorktreePrefix(string(source))
	plain := names.After(stem + strings.ReplaceAll(slug, "/", "-"))
	hashed := fmt.Sprintf("%s-%08x", plain, crc32.ChecksumIEEE([]byte(string(source)+"\x00"+slug)))
	sources := map[string]api.Text{}
	for _, s := range all {
		sources[s.Name] = s.Source
	}
	name = plain
	if other, taken := sources[plain]; plain != stem+slug || taken && other != source || sources[hashed] == source {
		name = hashed
	}
	return name, sources[name] == source
}

// removeWorktree never forces. Claude Code removes a worktree unasked when git
// finds it clean, and a sandbox's commits exist nowhere else. One that has
// uncommitted work is kept, unmounted, which is no failure.
func removeWorktree(ctx context.Context, c client.Client, all []api.Sandbox, path string) error {
	i := slices.IndexFunc(all, func(s api.Sandbox) bool {
		return string(s.Path) == filepath.Clean(path) && names.IsWorktree(s.Name, string(s.Source))
	})
	if i < 0 {
		return api.Errorf(api.ErrNotFound, "%s is not a worktree that snapfs made, so it stays", phrase.Quote(path))
	}
	target := api.Target{Sandbox: all[i].Name}
	_, err := client.Do(ctx, c, api.CallRemove, api.RemoveRequest{Target: target})
	if !errors.Is(err, api.ErrNeedsForce) {
		return err
	}
	_, err = client.Do(ctx, c, api.CallUnmount, api.UnmountRequest{Target: target})
	return err
}

// entersDirectory reports whether the event is the first of an agent in a directory.
func (p payload) entersDirectory() bool {
	return p.Event == "SessionStart" || p.Event == "PostToolUse" && p.Tool == "EnterWorktree"
}

// virtualenvNotice is what an agent must know if dir is in a worktree's sandbox that
// has a Python virtualenv, and otherwise "".
func virtualenvNotice(store, dir string) string {
	store, _ = filepath.EvalSymlinks(store) // Without a store there is no worktree.
	rest, ok := strings.CutPrefix(dir, filepath.Join(store, "mnt")+"/")
	if !ok {
		return ""
	}
	name, _, _ := strings.Cut(rest, "/")
	found, _ := fs.Glob(os.DirFS(filepath.Join(store, "mnt", name)), "*/pyvenv.cfg") // The pattern is valid.
	if len(found) == 0 {
		return ""
	}
	return "snapfs: this worktree has a copy of the project's virtualenv " + phrase.Quote(filepath.Dir(found[0])) + ". " +
		"Its scripts and editable installs still lead to the original project, so tests that use it do not see your edits. " +
		"Do not use or change it: make a virtualenv outside the worktree (for uv, set UV_PROJECT_ENVIRONMENT), and install the project there."
}
