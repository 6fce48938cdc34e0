package engine

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/git/gitpath"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

const override = `If you mean it, use "snapfs mount --force".`

// checkSource resolves a new sandbox's source, and refuses one that is likely
// a mistake, before anything in it is read.
func (r *registry) checkSource(req api.CreateRequest) (string, error) {
	source, mount, err := r.hostPath(req.Cwd, req.Source)
	if err != nil {
		return "", err
	}
	if mount != nil {
		return "", api.Errorf(api.ErrInvalid, "it lies in the sandbox %s\nMake a sandbox from that one with \"snapfs fork -s %[1]s NAME\".", mount.name)
	}
	if abspath.Within(source, r.store) {
		return "", api.Errorf(api.ErrInvalid, "it lies in the store %s\nKeep the store somewhere else, with --store or SNAPFS_STORE.", phrase.Quote(r.store))
	}
	info, err := os.Stat(source)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", api.Errorf(api.ErrNotFound, "there is no such directory")
	case err != nil:
		return "", err
	case !info.IsDir():
		return "", api.Errorf(api.ErrInvalid, "it is not a directory\nFor a database, write sqlite:FILE.")
	case req.Force:
		return source, nil
	}
	if abspath.Within(r.home(req.Caller), source) || source == "/" {
		return "", api.Errorf(api.ErrNeedsForce, "%s holds your whole home directory, and all of it would be copied into the store\n%s",
			phrase.Quote(source), override)
	}
	return source, nil
}

func (r *registry) home(c api.Caller) string {
	if c.Home == "" {
		home, _ := os.UserHomeDir() // without one there is nothing to protect
		c.Home = api.Text(home)
	}
	home, _ := r.realPath(string(c.Home))
	return home
}

// outsideGitDir returns where source/.git points, if that is outside source, as it
// is in a linked worktree or a submodule's checkout.
func outsideGitDir(source string) (string, bool) {
	const longest = 8 << 10
	file := filepath.Join(source, ".git")
	info, err := os.Lstat(file)
	if err != nil {
		return "", false
	}
	var target string
	if info.Mode()&fs.ModeSymlink != 0 {
		target, _ = os.Readlink(file)
	} else if info.Mode().IsRegular() && info.Size() < longest {
		data, _ := os.ReadFile(file) // if git cannot read it either, it leads nowhere
		if rest, ok := strings.CutPrefix(string(data), "gitdir:"); ok {
			target = strings.TrimSpace(rest)
		}
	}
	// An absolute path leaves the sandbox even if it stays in the source.
	return target, target != "" && !filepath.IsLocal(target)
}

// projectRoot guesses which directory a user in cwd would call their project:
// the nearest with a repository or snapfs settings, short of their home.
func projectRoot(cwd, home string) string {
	for dir := cwd; dir != "/"; dir = filepath.Dir(dir) {
		if abspath.Within(home, dir) {
			break
		}
		for _, mark := range []string{".git", settings.ProjectFile} {
			if _, err := os.Lstat(filepath.Join(dir, mark)); err == nil {
				return dir
			}
		}
	}
	return cwd
}

// sharesGitState reports whether e is a symlink that takes a git directory's refs,
// objects or settings from outside the tree.
func sharesGitState(path string, e snapshot.Entry) bool {
	if e.Type != snapshot.TypeSymlink {
		return false
	}
	gitDir, name := gitpath.Split(path)
	leaves := filepath.IsAbs(e.Target) || !filepath.IsLocal(filepath.Join(gitDir, e.Target))
	return leaves && isSharedGitName(name)
}

func isSharedGitName(name string) bool {
	return slices.Contains([]string{"refs", "packed-refs", "reftable", "logs", "objects", "config"}, name)
}

// warnOfEscapes lists the symlinks and virtualenvs that lead from the sandbox to the real files.
func warnOfEscapes(ctx context.Context, s *sandbox) {
	var found, shared []string
	source := s.rec.Source()
	err := s.e.escapes.find(s.rec.Trees, s.rec.Head().Tree, "", func(path string, e snapshot.Entry) {
		if sharesGitState(path, e) && !abspath.Within(e.Target, source) {
			shared = append(shared, path)
		} else if abspath.Within(e.Target, source) {
			found = append(found, phrase.Quote(path)+" (an absolute symlink)")
		} else if e.Name == "pyvenv.cfg" {
			found = append(found, phrase.Quote(filepath.Dir(path))+" (a virtualenv)")
		}
	})
	if len(shared) > 0 {
		notify.Notef(ctx, "warning: through these symlinks, git in the sandbox changes the real repository:%s\n"+
			"A checkout that \"git worktree add\" made needs none.", phrase.Paths(shared))
	}
	if err != nil {
		notify.Notef(ctx, "cannot look for paths that lead back to the source: %v", err)
	} else if len(found) > 0 {
		wayOut := `Under "snapfs run" they stay in the sandbox.`
		if !s.work.Can().Redirects {
			wayOut = `Under "snapfs run" with another strategy they stay in the sandbox.`
		}
		notify.Notef(ctx, "warning: used through the sandbox's own path, these reach the real files in %s:%s\n%s", phrase.Quote(source), phrase.List(found), wayOut)
	}
}
