package compat

import "testing"

// The release knows nothing of later tags, so its collector frees what only they keep.
func TestNotesAreSafeInAStoreThatTheReleaseOpensAgain(t *testing.T) {
	t.Parallel()
	released, today := worlds(t)
	released, today = released.In(today.Source), today.In(today.Source)
	released.Sh(`
		echo old >f
		snapfs mount . --name box
		for n in 1 2 3; do seq $n 20000 | snapfs write f; snapfs checkpoint; done
		snapfs fork other
		snapfs daemon stop`)
	today.Sh(`
		snapfs use box
		snapfs tag first 1
		snapfs comment f:1 "why?"
		snapfs comment -s other f:1 "and here?"
		snapfs daemon stop`)
	released.Sh(`
		snapfs checkpoint -s box
		snapfs rm -s other --force
		snapfs gc
		snapfs fsck --read-data
		snapfs daemon stop`)
	same(t, "what is kept beside the history", today.Sh(`
		snapfs gc --older-than 1ms >/dev/null
		snapfs cat first:f | wc -l
		snapfs comments | tail -1
		snapfs use
		ls $SNAPFS_STORE/notes | cut -d@ -f1
		snapfs daemon stop >/dev/null`), "20000\n  why?\nbox\nbox\ncurrent.json")

	released.Sh("snapfs gc; snapfs fsck --read-data; snapfs daemon stop")
	same(t, "a tag whose contents the release freed", today.Sh(`
		snapfs gc >/dev/null
		snapfs fsck --read-data >/dev/null
		snapfs show first --name-status
		{ snapfs cat first:f 2>&1 || true; } | grep -c "given up"`), "M\tf\n1")
}
