package engine

import (
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// isWorktree reports whether the sandbox stands in for an agent's worktree. A command
// in the project never means such a sandbox unless it names it.
func (s *sandbox) isWorktree() bool { return names.IsWorktree(s.name, s.rec.Source()) }

// worktreesAt names the worktrees of the project that holds dir.
func (r *registry) worktreesAt(dir string) (found []string) {
	for _, s := range r.all() {
		if s.isWorktree() && abspath.Within(dir, s.rec.Source()) {
			found = append(found, s.name)
		}
	}
	return found
}

// noteWorktrees tells a user who did not name s that the project may have work in worktrees too.
func (s *sandbox) noteWorktrees(ctx context.Context, t api.Target) {
	if found := s.e.sandboxes.worktreesAt(string(t.Cwd)); t.Sandbox == "" && len(found) > 0 {
		notify.Notef(ctx, "the project's worktrees are not counted here; add -s with one of: %s", strings.Join(found, ", "))
	}
}
