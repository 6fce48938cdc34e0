package engine

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/snapshot"
)

// A dry run of a commit gives a plan token, which is a digest of the change that it
// showed. A commit that is given one works its change out again, and compares.

// planToken returns the token for the change between two trees. diff lists that change.
func planToken(ctx context.Context, trees *snapshot.Store, change *snapshot.SourceChange, diff api.Diff) (string, error) {
	changes, err := changeset.Diff(ctx, trees, change.Before, change.After, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	if err != nil {
		return "", err
	}
	var parts []string
	files, _ := changeset.FoldNoise(changes)
	for _, c := range files {
		parts = append(parts, c.Path, fingerprint(c.Old), fingerprint(c.New))
	}
	// A git directory counts by meaning, since even "git status" changes its files.
	for _, fold := range diff.Folds {
		for _, e := range fold.Events {
			if e.Kind != api.GitOther {
				parts = append(parts, fmt.Sprintf("%q", []api.Text{fold.Path, api.Text(e.Kind), api.Text(e.Text), e.In, e.From, e.To}))
			}
		}
	}
	return digest(parts...), nil
}

// fingerprint is equal for two entries if a diff would show nothing between them.
func fingerprint(e snapshot.Entry) string {
	if e.IsDir() {
		return fmt.Sprintf("%d %q", e.Mode(), e.Xattrs)
	}
	return fmt.Sprintf("%d %d %s %q %d %q", e.Mode(), e.Size, e.Content, e.Target, e.Rdev, e.Xattrs)
}

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return hex.EncodeToString(sum[:16])
}

// requirePlan fails if a commit that was given a token would now make another change.
func requirePlan(req api.CommitRequest, token string) error {
	if req.Plan == "" || req.Plan == token {
		return nil
	}
	return api.Errorf(api.ErrConflict, "the commit is no longer the one that was planned, since the sandbox or the source has changed\n"+
		"Nothing was changed. \"snapfs commit --dry-run\" shows the present one.")
}

const (
	maxPreviews = 8
	previewLife = 15 * time.Minute
)

// previews keeps the trees of a sandbox's latest plans, so that diff can show them.
// It is safe for concurrent use.
type previews struct {
	mu sync.Mutex
	// kept is in the order of their last use.
	kept []preview
}

type preview struct {
	token string
	snapshot.SourceChange
	used time.Time
}

func (p *previews) keep(token string, change snapshot.SourceChange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.putLast(preview{token: token, SourceChange: change})
}

func (p *previews) putLast(v preview) {
	v.used = time.Now()
	p.kept = slices.DeleteFunc(p.kept, func(other preview) bool { return other.token == v.token })
	p.kept = append(p.kept[max(0, len(p.kept)+1-maxPreviews):], v)
}

// trees returns the source before and after the plan with that token.
func (p *previews) trees(token string) (before, after snapshot.Entry, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.kept, func(v preview) bool { return v.token == token })
	if i < 0 {
		return before, after, api.Errorf(api.ErrConflict, "that plan is not known, or no longer\nGet a new one from a commit with dry_run and preview.")
	}
	v := p.kept[i]
	p.putLast(v)
	return v.Before, v.After, nil
}

// live names the trees that the collector must keep, and forgets the plans that have lain unused.
func (p *previews) live(tree func(snapshot.Entry)) {
	p.mu.Lock()
	p.kept = slices.DeleteFunc(p.kept, func(v preview) bool { return time.Since(v.used) > previewLife })
	kept := slices.Clone(p.kept)
	p.mu.Unlock()
	for _, v := range kept {
		tree(v.Before)
		tree(v.After)
	}
}
