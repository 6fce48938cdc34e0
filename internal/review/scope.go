package review

import (
	"context"
	"strings"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

// scope names the two states that a view of the page compares. With only a sandbox,
// they are its base and its present.
type scope struct {
	Sandbox string `json:"sandbox"`
	From    string `json:"from"`
	Of      string `json:"of"`
	Turn    string `json:"turn"`
	Against string `json:"against"`
	Plan    string `json:"plan"`
}

func (s scope) target() api.Target { return api.Target{Sandbox: s.Sandbox} }

func (s scope) request(listing api.Listing) api.DiffRequest {
	return api.DiffRequest{
		Target: s.target(), Listing: listing, ForPeople: true,
		From: s.From, Of: s.Of, Turn: s.Turn, Against: s.Against, Plan: s.Plan,
	}
}

// seen is what a person had before them when they decided: the changes of a scope, at
// some paths or else as the page lists them all.
type seen struct {
	Scope scope      `json:"scope"`
	Paths []api.Text `json:"paths"`
	IDs   string     `json:"ids"`
}

// idsOf names a list of changes, so that it can be told from any other.
func idsOf(changes []api.Change) string {
	var ids strings.Builder
	for _, c := range changes {
		ids.WriteString(idOf(c))
	}
	return ids.String()
}

// idsNow returns the ids that s would have if the person looked now.
func (p project) idsNow(ctx context.Context, s seen) (string, error) {
	ctx = notify.Silenced(ctx)
	if len(s.Paths) == 0 {
		listed, err := p.changes(ctx, changesRequest{Scope: s.Scope})
		return listed.IDs, err
	}
	diff, err := p.diff(ctx, s.Scope, api.Listing{Paths: s.Paths})
	return idsOf(diff.Changes), err
}

// refuseStale fails unless what the person saw is still so.
func (p project) refuseStale(ctx context.Context, s seen) error {
	ids, err := p.idsNow(ctx, s)
	if err == nil && ids != s.IDs {
		return errStale()
	}
	return err
}

func errStale() error {
	return api.Errorf(api.ErrConflict, "this has changed since the page showed it, so nothing was done\nLook at it again, and then decide.")
}
