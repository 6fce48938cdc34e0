package compat

import (
	"strings"
	"testing"
)

// moreVersions gives the file big a history that gc stores as deltas.
const moreVersions = `
for n in 1 2 3; do snapfs run -- sh -c "(echo $n; seq 100000) >big"; done
`

func TestTheReleaseKeepsItsStoreUntilItIsUpgraded(t *testing.T) {
	t.Parallel()
	released, today := sandboxWorlds(t, "snapshot")
	released.Sh(makeHistory + moreVersions)
	history := released.Sh(listHistory)
	released.Sh("snapfs daemon stop")

	mentions(t, "status", today.Sh("snapfs gc; snapfs status; snapfs daemon stop"), "snapfs gc --upgrade")
	released.Sh("snapfs gc; snapfs fsck --read-data")
	same(t, "the history after both have collected", released.Sh(listHistory), history)
	released.Sh("snapfs daemon stop")

	mentions(t, "gc", today.Sh("snapfs gc --upgrade"), "format 2")
	same(t, "the history after the upgrade", today.Sh(listHistory), history)
	today.Sh("snapfs fsck --read-data; if snapfs status | grep upgrade; then exit 1; fi; snapfs daemon stop")

	const listPacks = `cd "$SNAPFS_STORE"; sha256sum format packs/*`
	before := today.Sh(listPacks)
	mentions(t, "the release", released.Sh("snapfs gc 2>&1 || echo refused"), `its format is "2"; upgrade snapfs`, "refused")
	same(t, "the store that was refused", today.Sh(listPacks), before)
}

func TestReleasePullsAHistoryThatIsStoredAsDeltas(t *testing.T) {
	t.Parallel()
	_, today := sandboxWorlds(t, "snapshot")
	released, _ := sandboxWorlds(t, "snapshot")
	exchange(t, today, released, moreVersions, "snapfs gc")
	released.Sh("snapfs fsck --read-data; snapfs daemon stop")
}

func mentions(t *testing.T, who, said string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(said, part) {
			t.Errorf("%s does not mention %q:\n%s", who, part, said)
		}
	}
}
