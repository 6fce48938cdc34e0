// Package gitbranch lands a sandbox's work as a branch of its source's repository.
//
// The branch holds the sandbox's git commits, and one more for what remains. It is
// built in a scratch repository. The real one then gets a pack and one ref, in that
// order, so an interruption leaves at most objects that nothing names.
package gitbranch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitindex"
	"github.com/snapfs-go/snapfs/internal/git/gitobject"
	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

const branchPrefix = "refs/heads/"

// Request asks for a sandbox's work on a branch.
type Request struct {
	Trees         *snapshot.Store
	Base, Sandbox snapshot.Entry
	// Source is the real directory, at the top of a git checkout.
	Source string
	Name   string
	// Written lists the tips that this sandbox has given the branch before.
	Written []string
	// Message words the last commit, which changes those paths. previous is the
	// branch's tip, or "".
	Message func(previous string, paths []string) (string, error)
	// Git is the program, and Environ the user's variables.
	Git     string
	Environ []string
	TempDir string
}

// Plan is a branch that is ready to be written. It must be closed.
type Plan struct {
	// Branch has no Commit if there is no work.
	api.Branch
	// Changes are the files that the branch's new commits change.
	Changes []api.Change
	// Left are the paths with work that the branch does not hold.
	Left  []string
	Notes []string
	// Content names the tree and the parents of the tip. Unlike Commit, it does not
	// depend on the time or the message.
	Content []string

	req           Request
	ref           string
	source        *repository
	scratch       scratch
	base, sandbox *side
	dir           string
	// from is the commit or the tree from which Changes are measured.
	from string
	// err is the first error of any git command, or the first refusal.
	err error
}

// Prepare builds the branch's commits. It changes nothing in the source.
func Prepare(ctx context.Context, req Request) (_ *Plan, err error) {
	p := &Plan{req: req, ref: branchPrefix + req.Name, Branch: api.Branch{Name: api.Text(req.Name)}}
	if p.base, err = readSide(req.Trees, req.Base); err != nil {
		return nil, err
	}
	if p.sandbox, err = readSide(req.Trees, req.Sandbox); err != nil {
		return nil, err
	}
	if err := p.checkSandbox(); err != nil {
		return nil, err
	}
	p.source = openRepository(ctx, req, &p.err)
	if p.checkName(); p.err != nil {
		return nil, p.err
	}
	if p.dir, err = os.MkdirTemp(req.TempDir, "branch-"); err != nil {
		return nil, err
	}
	p.scratch = newScratch(p.dir, p.source, req.Trees, p.sandbox.gitDir)
	if p.build(); p.err != nil {
		p.Close()
		return nil, p.err
	}
	return p, nil
}

// Close removes the scratch repository.
func (p *Plan) Close() {
	_ = os.RemoveAll(p.dir) // The store's scratch directory is emptied at its next opening.
}

func readSide(trees *snapshot.Store, tree snapshot.Entry) (_ *side, err error) {
	s := &side{tree: tree, staged: map[string]gitindex.Entry{}}
	if s.gitDir, err = trees.Lookup(tree, ".git"); err != nil {
		return nil, err
	}
	if s.gitDir.Type == snapshot.TypeOpaque {
		return nil, api.Errorf(api.ErrUnsupported, "the sandbox leaves .git out, by --exclude or as a git_worktree\n"+
			`A git_worktree is on a branch already: run "git commit" there. Otherwise land the files with "snapfs commit".`)
	}
	if !s.gitDir.IsDir() {
		return nil, api.Errorf(api.ErrUnsupported, "a branch needs a git repository at the top of both the source and the sandbox\n"+
			`Make the sandbox of the directory that holds .git, or land the files themselves with "snapfs commit".`)
	}
	if s.state, err = gitstate.Read(trees, s.gitDir); err != nil {
		return nil, err
	}
	if id := s.state.Head.ID; s.state.Head == (gitstate.Head{}) || id != "" && !gitobject.IsID(id) {
		return nil, api.Errorf(api.ErrInvalid, "git's HEAD is damaged\nMend it with git in the sandbox, or put it back with \"snapfs restore base .git\".")
	}
	data, err := s.state.ReadFile("index")
	if err != nil || data == nil {
		return s, err
	}
	if s.index, err = gitindex.Parse(data, s.state.ReadFile); err != nil {
		return nil, fmt.Errorf("%w\nMend it with git in the sandbox", err)
	}
	for _, e := range s.index {
		s.staged[e.Path] = e
	}
	return s, nil
}

func conflict(ref, problem, wayOut string) error {
	return api.Errorf(api.ErrConflict, "the branch %s %s\nNothing was changed. %s", phrase.Quote(strings.TrimPrefix(ref, branchPrefix)), problem, wayOut)
}

const anotherName = "Choose another name."

func (p *Plan) checkSandbox() error {
	obstacle, err := p.sandbox.state.Obstacle()
	if obstacle != "" {
		return api.Errorf(api.ErrConflict, "git in the sandbox %s\nNothing was changed.", obstacle)
	}
	return err
}

func (p *Plan) checkName() {
	git, name := p.source, p.req.Name
	if strings.Contains(name, "\x00") || strings.HasPrefix(name, "-") || name == "HEAD" || name == "@" ||
		git.raw(1, "", "check-ref-format", p.ref).status > 0 {
		git.fail(api.Errorf(api.ErrInvalid, "%s cannot be the name of a git branch\n\"git help check-ref-format\" has the rules.", phrase.Quote(name)))
	}
	p.refuseIfCheckedOut()
	if p.Previous = git.refs[p.ref]; p.Previous == "" && gitstate.Nests(git.refs, p.ref) {
		git.fail(conflict(p.ref, "cannot stand beside one that exists, as a and a/b cannot", anotherName))
	}
	if p.Previous != "" && git.raw(1, "", "symbolic-ref", "--quiet", p.ref).status == 0 {
		git.fail(conflict(p.ref, "is another name of a branch", anotherName))
	}
}

func (p *Plan) refuseIfCheckedOut() {
	if dir := p.source.checkedOutAt(p.ref); dir != "" {
		p.source.fail(conflict(p.ref, "is checked out in "+phrase.Quote(dir), "Choose another name, or switch to another branch there."))
	}
}

// parents returns what the branch's last commit builds on: the tip that snapfs
// wrote before, the sandbox's HEAD, or both.
func (p *Plan) parents() []string {
	git, state := p.scratch, p.sandbox.state
	head := state.Head.ID
	if own := state.Refs[p.ref]; own != p.base.state.Refs[p.ref] && gitobject.IsID(own) && !git.contains(head, own) {
		git.fail(conflict(p.ref, "has other commits in the sandbox than those that are checked out there", "Switch to it in the sandbox, or choose another name."))
	}
	written := slices.Contains(p.req.Written, p.Previous)
	switch {
	case p.Previous == "":
	case git.contains(head, p.Previous):
		// A branch that merely lags behind the user's checkout would gain their commits too.
		if !written && state.Head.Ref != p.ref && !git.contains(p.Previous, p.base.state.Head.ID) {
			git.fail(conflict(p.ref, "holds other work", anotherName))
		}
	case !written:
		git.fail(conflict(p.ref, "holds other work", anotherName))
	case git.contains(p.Previous, head):
		return []string{p.Previous}
	default:
		return []string{p.Previous, head}
	}
	if head == "" {
		return nil
	}
	return []string{head}
}

func (p *Plan) build() {
	git, start := p.scratch, p.base.state.Head.ID
	parents := p.parents()
	p.base.head, p.sandbox.head = git.filesOf(start), git.filesOf(p.sandbox.state.Head.ID)
	r := &remaining{scratch: git, base: p.base, sandbox: p.sandbox, edits: map[string]blob{}, nested: map[string]bool{}}
	if slices.Contains(parents, p.Previous) {
		r.written = git.filesOf(p.Previous)
		if head := p.sandbox.state.Head.ID; head != "" {
			r.common = git.filesOf(strings.TrimSpace(git.raw(1, "", "merge-base", p.Previous, head).out))
		}
	}
	tree := r.tree()
	if len(r.conflicts) > 0 {
		git.fail(conflictWithEdits(r.conflicts))
	}
	p.Left, p.Notes, p.Content = r.left, r.notes(), append([]string{tree}, parents...)

	empty := git.run("", "mktree")
	onto := empty
	if len(parents) > 0 {
		p.Commit, onto = parents[0], parents[0]
	}
	if changes := p.changes(onto, tree); len(changes) > 0 || len(parents) > 1 {
		p.Commit = p.commit(tree, parents, changes)
	}
	if p.Previous == "" && p.Commit == start {
		p.Commit = ""
	}
	if p.Commit == "" || p.err != nil {
		return
	}
	from, gained := p.Previous, p.Commit+"\n^"+p.Previous+"\n"
	if from == "" {
		gained = p.source.beyond(p.Commit)
		if start != "" {
			from = strings.TrimSpace(git.raw(1, "", "merge-base", start, p.Commit).out)
			gained = p.Commit + "\n^" + start + "\n"
		}
	}
	p.from = cmp.Or(from, empty)
	p.Changes = p.changes(p.from, p.Commit)
	added, err := strconv.Atoi(git.run(gained, "rev-list", "--count", "--stdin"))
	git.fail(err)
	p.Added = added
}

func conflictWithEdits(conflicts []api.Conflict) error {
	lines := make([]string, len(conflicts))
	for i, c := range conflicts {
		lines[i] = fmt.Sprintf("conflict  %s  (%s)", phrase.Quote(string(c.Path)), c.Reason)
	}
	err := api.Errorf(api.ErrConflict, "at %s the sandbox's work cannot be parted from yours, which stays off the branch%s\n"+
		`Nothing was changed. Commit yours with git and run "snapfs update". Or, to put both on the branch, run "git add" and "git commit" in the sandbox.`,
		phrase.Count(len(conflicts), "path"), phrase.List(lines))
	err.Conflicts = conflicts
	return err
}

// changes lists the files that differ between two commits or trees.
func (p *Plan) changes(from, to string) []api.Change {
	statuses := map[string]string{"A": "added", "D": "deleted", "M": "modified", "T": "type_changed"}
	changes := []api.Change{}
	for pair := range slices.Chunk(fields(p.scratch.run("", "diff-tree", "-r", "-z", "--name-status", "--no-renames", from, to)), 2) {
		c := api.Change{Status: statuses[pair[0]], Location: api.InWorkspace}
		c.SetPaths(pair[len(pair)-1], "")
		changes = append(changes, c)
	}
	return changes
}

// commit makes the commit for what remains, in the user's name.
func (p *Plan) commit(tree string, parents []string, changes []api.Change) string {
	paths := make([]string, len(changes))
	for i, c := range changes {
		paths[i], _ = c.Paths()
	}
	message, err := p.req.Message(p.Previous, paths)
	p.scratch.fail(err)
	var text strings.Builder
	fmt.Fprintf(&text, "tree %s\n", tree)
	for _, parent := range parents {
		fmt.Fprintf(&text, "parent %s\n", parent)
	}
	fmt.Fprintf(&text, "author %s\ncommitter %s\n\n%s\n", p.source.identity("AUTHOR"), p.source.identity("COMMITTER"), strings.TrimSpace(message))
	if p.source.raw(1, "", "config", "--type=bool", "commit.gpgSign").out == "true\n" {
		p.Notes = append(p.Notes, `The branch's last commit is not signed. For a signed one, run "git commit" in the sandbox first.`)
	}
	return p.scratch.run(text.String(), "hash-object", "-t", "commit", "-w", "--stdin")
}

// Write gives the real repository the branch. reason goes into its reflog.
func (p *Plan) Write(reason string) error {
	if p.Commit == p.Previous {
		return nil
	}
	news := p.source.beyond(p.Commit)
	for id := range strings.FieldsSeq(p.scratch.run(news, "pack-objects", "--quiet", "--revs", "--non-empty", "--delta-base-offset", "new")) {
		defer p.source.receive(filepath.Join(p.dir, "new-"+id+".pack"))()
	}
	p.scratch.sendLargeFiles(p.sandbox.gitDir, p.source.common)
	// As after a fetch, no ref may name a history with a hole in it.
	p.source.run(news, "rev-list", "--objects", "--quiet", "--missing=allow-promisor", "--stdin")
	p.refuseIfCheckedOut()
	p.source.move(p.ref, p.Commit, p.Previous, reason)
	return p.err
}
