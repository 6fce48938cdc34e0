package gitbranch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// repository is the source's real repository. Only git itself writes its packs
// and refs, so every format of refs works, and the locks are git's own.
type repository struct {
	runner
	// common is the git directory that all of its worktrees share.
	common string
	format string
	// refs maps the names of its branches, tags and remote-tracking branches to their ids.
	refs map[string]string
}

func openRepository(ctx context.Context, req Request, firstErr *error) *repository {
	r := &repository{refs: map[string]string{}, runner: runner{
		ctx: ctx, program: req.Git, dir: req.Source, err: firstErr,
		env: append(usersVariables(req.Environ), "GIT_DIR="+filepath.Join(req.Source, ".git")),
		settings: []string{
			"core.hooksPath=" + os.DevNull, "core.fsync=all",
			"core.filesRefLockTimeout=2000", "reftable.lockTimeout=2000",
		},
	}}
	r.format, r.common, _ = strings.Cut(r.run("", "rev-parse", "--show-object-format", "--path-format=absolute", "--git-common-dir"), "\n")
	for line := range strings.Lines(r.run("", "for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags", "refs/remotes")) {
		id, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		r.refs[name] = id
	}
	return r
}

// beyond is the input of "git rev-list" for what tip reaches and no ref of the repository does.
func (r *repository) beyond(tip string) string {
	var input strings.Builder
	fmt.Fprintln(&input, tip)
	for _, id := range r.refs {
		fmt.Fprintf(&input, "^%s\n", id)
	}
	return input.String()
}

// checkedOutAt returns where ref is checked out, or is being rebased or bisected. It is
// empty if that is nowhere.
func (r *repository) checkedOutAt(ref string) string {
	var worktree string
	for line := range strings.SplitSeq(r.run("", "worktree", "list", "--porcelain"), "\n") {
		if dir, ok := strings.CutPrefix(line, "worktree "); ok {
			worktree = dir
		} else if line == "branch "+ref {
			return worktree
		}
	}
	dirs := []string{r.common}
	linked, _ := os.ReadDir(filepath.Join(r.common, "worktrees")) // It comes with the first worktree.
	for _, e := range linked {
		dirs = append(dirs, filepath.Join(r.common, "worktrees", e.Name()))
	}
	for _, dir := range dirs {
		for _, file := range []string{"rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"} {
			text, _ := os.ReadFile(filepath.Join(dir, file)) // It is there only during that operation.
			if name := strings.TrimSpace(string(text)); name == ref || branchPrefix+name == ref {
				return dir
			}
		}
	}
	return ""
}

// settingsForFiles returns the settings that decide how git reads a working file.
func (r *repository) settingsForFiles() (settings []string) {
	const keys = `^core\.(autocrlf|eol|filemode|symlinks|excludesfile|attributesfile)$`
	for _, setting := range fields(r.raw(1, "", "config", "-z", "--get-regexp", keys).out) {
		key, value, hasValue := strings.Cut(setting, "\n")
		if !hasValue {
			value = "true"
		}
		if strings.HasSuffix(key, "sfile") && value != "" && !strings.ContainsAny(value[:1], "/~") {
			value = filepath.Join(r.dir, value)
		}
		settings = append(settings, key+"="+value)
	}
	return settings
}

// identity returns the user as a commit's header has them. role is AUTHOR or COMMITTER.
func (r *repository) identity(role string) string {
	a := r.try(nil, "var", "GIT_"+role+"_IDENT")
	if a.status > 0 {
		reason := a.complaint[strings.LastIndexByte(a.complaint, '\n')+1:]
		r.fail(api.Errorf(api.ErrInvalid, "git does not know who you are: %s\n"+
			`Nothing was changed. Set user.name and user.email with "git config".`, phrase.Quote(strings.TrimPrefix(reason, "fatal: "))))
	}
	return strings.TrimSpace(a.out)
}

// receive adds a pack. Until release is called, no "git gc" drops it for being unused.
func (r *repository) receive(pack string) (release func()) {
	f, err := os.Open(pack)
	if err != nil {
		r.fail(err)
		return func() {}
	}
	defer f.Close()
	a := r.try(f, "index-pack", "--stdin", "--keep=snapfs")
	if a.status > 0 {
		r.fail(fmt.Errorf("git index-pack: %s", phrase.Quote(a.complaint)))
	}
	return func() {
		if id, ok := strings.CutPrefix(strings.TrimSpace(a.out), "keep\t"); ok {
			// A mark that stays only keeps one pack from being merged with others.
			_ = os.Remove(filepath.Join(r.common, "objects", "pack", "pack-"+id+".keep"))
		}
	}
}

// move sets ref to tip if it is still at previous, which is "" for a new ref.
func (r *repository) move(ref, tip, previous, reason string) {
	// Once git has begun, an interruption would only leave the outcome unknown.
	git := r.runner
	git.ctx = context.WithoutCancel(git.ctx)
	a := git.try(nil, "update-ref", "--no-deref", "-m", reason, ref, tip, previous)
	if a.status <= 0 {
		return
	}
	first, _, _ := strings.Cut(strings.TrimPrefix(a.complaint, "fatal: "), "\n")
	now := strings.TrimSpace(git.raw(1, "", "rev-parse", "--quiet", "--verify", ref).out)
	switch {
	case now != previous:
		r.fail(conflict(ref, "has just been moved by another program", "Try again."))
	case strings.Contains(first, "File exists"), strings.Contains(first, "cannot lock references"):
		r.fail(api.Errorf(api.ErrBusy, "git is at work and holds a lock in %s: %s\n"+
			"No branch was changed. Try again when it has finished. If no git is running, delete its lock file.", phrase.Quote(r.common), phrase.Quote(first)))
	default:
		r.fail(fmt.Errorf("git update-ref: %s", phrase.Quote(first)))
	}
}
