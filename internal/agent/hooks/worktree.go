package hooks

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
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

// worktreeMark is part of the name of each sandbox that replaces a worktree.
const worktreeMark = "-wt-"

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
		return "", api.Errorf(api.ErrUnavailable, "the agent cannot see %s: the daemon is in another mount namespace", phrase.Quote(string(sandbox.Path)))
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
		return client.Do(ctx, c, api.CallFork, api.ForkRequest{Target: api.Target{Sandbox: all[parent].Name}, Name: name})
	}
	// The project's settings might choose no isolation at all.
	return client.Do(ctx, c, api.CallCreate, api.CreateRequest{Caller: req.Caller, Source: source, Name: name, Strategy: "snapshot"})
}

// worktreeName names the sandbox of one worktree of one project. If another worktree
// could get the same name, a hash of the project and the slug is added.
func worktreeName(all []api.Sandbox, source api.Text, slug string) (name string, exists bool) {
	const maxProject = 40 // leaves room for the mark
	project := filepath.Base(string(source))
	stem := names.After(project[:min(len(project), maxProject)]) + worktreeMark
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
// finds it clean, and a sandbox's commits exist nowhere else.
func removeWorktree(ctx context.Context, c client.Client, all []api.Sandbox, path string) error {
	i := slices.IndexFunc(all, func(s api.Sandbox) bool {
		return string(s.Path) == filepath.Clean(path) && strings.Contains(s.Name, worktreeMark)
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
	return errors.Join(api.Errorf(api.ErrNeedsForce,
		"kept the sandbox %s, which has uncommitted work; use \"snapfs commit -s %[1]s\" or \"snapfs rm --force -s %[1]s\"", target.Sandbox), err)
}
