package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

func (p Patient) watches(ctx context.Context) Finding {
	// The check of the daemon reports a failure to reach it.
	owner, _ := client.Do(ctx, client.Client{Store: p.Store, NoStart: true}, api.CallOwner, api.Empty{})
	if len(owner.Watches) == 0 {
		return fine("no directory is watched now")
	}
	found := Finding{Level: OK}
	var lines []string
	for _, w := range owner.Watches {
		dir := phrase.Quote(string(w.Dir))
		if w.Problem == "" {
			lines = append(lines, fmt.Sprintf("%s is watched; it was last walked at %s (%s)",
				dir, w.LastWalk.Local().Format(time.TimeOnly), w.WalkReason))
			continue
		}
		lines = append(lines, fmt.Sprintf("each command walks %d of the %d directories in %s (%s)",
			w.Unwatched, w.Unwatched+w.Watched, dir, w.Problem))
		found.Level, found.Fix = Warn, cmp.Or(w.Fix, found.Fix, "none is needed unless commands are slow; then use a local disk under Linux")
	}
	found.Detail = strings.Join(lines, "\n")
	return found
}
