package doctor

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/fusefs"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/rpc/client"
	"github.com/snapfs-go/snapfs/internal/sys/vfs"
	"github.com/snapfs-go/snapfs/internal/ui/advice"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/internal/ui/units"
	"github.com/snapfs-go/snapfs/internal/version"
)

// Below lowSpace a large project may not fit; below noSpace hardly a step does.
const lowSpace, noSpace = 1 << 30, 32 << 20

func (p Patient) programs(context.Context) Finding {
	const fix = "install all programs of one release in one directory"
	if p.ClientVersion != version.String() {
		self, _ := os.Executable() // only for the message
		return Finding{Level: Fail, Detail: fmt.Sprintf("snapfs is %s, but %s is %s", p.ClientVersion, phrase.Quote(self), version.String()),
			Fix: fix}
	}
	if _, err := client.FindCompanion(client.ReviewProgram); err != nil {
		return Finding{Level: Warn, Detail: client.ReviewProgram + " is missing, so there is no review page", Fix: fix}
	}
	return fine("snapfs and snapfsd are %s", p.ClientVersion)
}

func (p Patient) store(context.Context) Finding {
	const elsewhere = "choose another place with --store or SNAPFS_STORE"
	dir := p.Store // or else the nearest directory above it that exists
	for unix.Access(dir, unix.F_OK) != nil && dir != "/" {
		dir = filepath.Dir(dir)
	}
	var free int64
	err := unix.Access(dir+"/", unix.W_OK|unix.X_OK)
	if err == nil {
		free, err = vfs.OS{}.Free(dir)
	}
	if err != nil {
		return Finding{Level: Fail, Detail: fmt.Sprintf("cannot write in %s: %v", phrase.Quote(dir), err), Fix: elsewhere}
	}
	found := fine("%s free for %s", units.Bytes(free), phrase.Quote(p.Store))
	if free < lowSpace {
		found.Level, found.Fix = Warn, `make room with "snapfs rm -s NAME" and "snapfs gc", or `+elsewhere
	}
	if free < noSpace {
		found.Level = Fail
	}
	return found
}

func mounts(context.Context) Finding {
	dead := fusefs.DeadMounts()
	if len(dead) == 0 {
		return fine("none is dead")
	}
	return Finding{Level: Fail, Detail: "the daemon of these has died:\n" + strings.Join(phrase.QuoteAll(dead), "\n"),
		Fix: `"snapfs ls", with their store, mounts them again; if that store is gone, "fusermount3 -uz DIR" clears one`}
}

func (p Patient) daemon(ctx context.Context) Finding {
	c := client.Client{Store: p.Store, NoStart: true}
	owner, err := client.Do(ctx, c, api.CallOwner, api.Empty{})
	if errors.Is(err, client.ErrNoOwner) {
		return fine("not running; it starts when a command needs it")
	} else if err != nil {
		return explained(Fail, err, "run snapfs as the store's user, or choose another store with --store")
	}
	fix := `when nothing uses its sandboxes, run "snapfs daemon stop", then "snapfs mount -s NAME" for each; no work is lost`
	if owner.Linked {
		fix = "build that program with this version of snapfs, and restart it"
	}
	program, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", owner.PID)) // without it, versions must do
	switch {
	case owner.Version != p.ClientVersion:
		return Finding{Level: Warn, Detail: fmt.Sprintf("process %d runs %s, but snapfs is %s", owner.PID, owner.Version, p.ClientVersion), Fix: fix}
	case strings.HasSuffix(program, " (deleted)") && !owner.Linked:
		return Finding{Level: Warn, Detail: fmt.Sprintf("process %d runs a snapfsd that has since been replaced", owner.PID), Fix: fix}
	}
	all, err := client.Do(ctx, c, api.CallList, api.Empty{})
	if err != nil {
		return explained(Fail, err, fix)
	}
	for _, s := range all {
		if s.Problem != "" {
			return explained(Fail, fmt.Errorf("%s: %s", s.Name, advice.Scope{Sandbox: s.Name}.Complete(s.Problem)), `see "snapfs ls" and "snapfs fsck"`)
		}
	}
	return fine("process %d runs %s", owner.PID, owner.Version)
}
