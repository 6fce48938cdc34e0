package review

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// maxUnfolded is how many files of opened folds are listed.
const maxUnfolded = 5000

type changesRequest struct {
	Scope scope `json:"scope"`
	// Unfold names, by their paths, the folds whose files are to be listed too.
	Unfold []api.Text `json:"unfold"`
	Lines  bool       `json:"lines"`
}

// listing is a diff without its contents.
type listing struct {
	Changes []change   `json:"changes"`
	Folds   []api.Fold `json:"folds"`
	// IDs covers the changes that are listed with no fold open.
	IDs string `json:"ids"`
	// Omitted counts the files of open folds beyond maxUnfolded.
	Omitted int `json:"omitted"`
}

// change is a changed path in the page's terms; web/types.d.ts describes its fields.
type change struct {
	ID        string     `json:"id"`
	Status    string     `json:"status"`
	Name      string     `json:"name"`
	OldName   string     `json:"old_name,omitempty"`
	Paths     []api.Text `json:"paths"`
	Container bool       `json:"container,omitempty"`
	Ignored   bool       `json:"ignored,omitempty"`
	Detail    string     `json:"detail,omitempty"`
	Notice    string     `json:"notice,omitempty"`
	Risk      string     `json:"risk,omitempty"`
	Added     int        `json:"added,omitempty"`
	Deleted   int        `json:"deleted,omitempty"`
}

func (p project) diff(ctx context.Context, s scope, l api.Listing) (api.Diff, error) {
	l.Sides = true
	return client.Do(ctx, p.client, api.CallDiff, s.request(l))
}

// changes lists a scope's changes. Git's state and ignored files are summed up in folds,
// but a file among them that can run code is listed all the same.
func (p project) changes(ctx context.Context, req changesRequest) (listing, error) {
	diff, err := p.diff(ctx, req.Scope, api.Listing{Fold: true, Lines: req.Lines})
	if err != nil {
		return listing{}, err
	}
	folded, err := p.foldedChanges(ctx, req.Scope, diff)
	if err != nil {
		return listing{}, err
	}
	var opened []api.Change
	for _, c := range folded {
		path, _ := c.Paths()
		fold := foldOf(path, diff.Folds)
		if !c.Ignored && fold == "" {
			continue // It has come since the first call, and is news for the next one.
		}
		if riskOfIgnored(path, fold) != "" {
			diff.Changes = append(diff.Changes, c)
		} else if slices.Contains(req.Unfold, api.Text(fold)) {
			opened = append(opened, c)
		}
	}
	out := listing{Changes: []change{}, Folds: append([]api.Fold{}, diff.Folds...), IDs: idsOf(diff.Changes)}
	out.Omitted = max(0, len(opened)-maxUnfolded)
	for _, c := range append(diff.Changes, opened[:len(opened)-out.Omitted]...) {
		out.Changes = append(out.Changes, describeChange(c))
	}
	return out, nil
}

// foldedChanges lists the changes that the folds of a diff stand for.
func (p project) foldedChanges(ctx context.Context, s scope, diff api.Diff) ([]api.Change, error) {
	if len(diff.Folds) == 0 {
		return nil, nil
	}
	var dirs []api.Text
	for _, fold := range diff.Folds {
		if fold.Path == "" { // This one has files from anywhere.
			dirs = nil
			break
		}
		dirs = append(dirs, fold.Path)
	}
	all, err := p.diff(notify.Silenced(ctx), s, api.Listing{Paths: dirs})
	shown := map[string]bool{}
	for _, c := range diff.Changes {
		path, _ := c.Paths()
		shown[path] = true
	}
	return slices.DeleteFunc(all.Changes, func(c api.Change) bool {
		path, _ := c.Paths()
		return shown[path]
	}), err
}

// foldOf returns the path of the innermost fold that holds path, or "".
func foldOf(path string, folds []api.Fold) (dir string) {
	for _, fold := range folds {
		if len(fold.Path) > len(dir) && strings.HasPrefix(path+"/", string(fold.Path)) {
			dir = string(fold.Path)
		}
	}
	return dir
}

// idOf names a change by all that it changes. A database's statement has no sides.
func idOf(c api.Change) string {
	if c.Sides == nil {
		return fmt.Sprintf("%.16x", sha256.Sum256([]byte(c.Path+"\x00"+c.Statement)))
	}
	return c.Sides.ID
}

func describeChange(c api.Change) change {
	path, oldPath := c.Paths()
	out := change{
		ID: idOf(c), Status: c.Status, Name: nameOf(path), OldName: nameOf(oldPath), Paths: []api.Text{api.Text(path)},
		Container: c.Location == api.InContainer, Ignored: c.Ignored, Notice: c.Statement,
	}
	if oldPath != "" {
		out.Paths = append(out.Paths, api.Text(oldPath))
	}
	if !out.Container {
		out.Risk = cmp.Or(riskOf(path), riskOf(oldPath))
	}
	if c.Lines != nil {
		out.Added, out.Deleted = c.Lines.Added, c.Lines.Deleted
	}
	if c.Sides != nil {
		out.Detail, out.Notice = detailOf(c.Sides.Old, c.Sides.New), noticeOf(c)
	}
	return out
}

// nameOf returns a path as text. Bytes that are not UTF-8 are escaped, so that two
// such paths do not get one name.
func nameOf(path string) string {
	if strings.ToValidUTF8(path, "") == path {
		return path
	}
	return strings.Trim(phrase.Quote(path), `"`)
}

// detailOf says what a change does beside changing content.
func detailOf(before, after api.Side) string {
	switch {
	case before.Type != "" && after.Type != "" && before.Type != after.Type:
		return before.Type + " → " + after.Type
	case before.Type != "" && after.Type != "" && before.Mode != after.Mode:
		return "mode " + before.Mode + " → " + after.Mode
	case cmp.Or(after.Type, before.Type) != api.TypeFile:
		return cmp.Or(after.Type, before.Type)
	case before.Type == "" && strings.ContainsAny(after.Mode, "1357"):
		return "mode " + after.Mode
	}
	return ""
}

// noticeOf says why a change's contents are not read at all, if they are not.
func noticeOf(c api.Change) string {
	before, after := c.Sides.Old, c.Sides.New
	if c.Directory && before.Size+after.Size == 0 {
		return "A directory has no lines to show."
	}
	if size := max(before.Size, after.Size); size > maxContent {
		return fmt.Sprintf(`This file is too big to show: it has %s, and the limit is %s. "snapfs diff" has its changes.`,
			units.Bytes(size), units.Bytes(maxContent))
	}
	return ""
}
