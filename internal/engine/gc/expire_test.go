package gc

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
)

func settingsFile(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "config.toml")
	disktest.Must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func TestOldContentsAreGivenUpInTheBackground(t *testing.T) {
	f := newFixture(t)
	tagged, old, replaced := f.checkpoint(9*time.Hour, "tag"), f.checkpoint(8*time.Hour), f.checkpoint(7*time.Hour)
	head := f.checkpoint(0)
	// Checkpoint 0 is new, and would otherwise protect all that follows it.
	f.update(func(st *record.State) { st.PrunedBefore = 1 })

	for _, keep := range []string{"", "[history]\nkeep = '1d'", "[history]\nkeep = '6m'"} {
		f.cfg.Settings = settingsFile(t, keep)
		f.collectIfDue(t.Context())
		f.wantStored("an old checkpoint, with "+keep, old.Tree, true)
	}
	f.cfg.Settings = settingsFile(t, "[history]\nkeep = '2h'")
	f.collectIfDue(t.Context())
	f.wantStored("the old checkpoint", old.Tree, false)
	f.wantStored("the tagged one", tagged.Tree, true)
	f.wantStored("the one that was replaced lately", replaced.Tree, true)
	f.wantStored("the newest", head.Tree, true)
	if len(f.overdue()) > 0 {
		t.Error("another collection is due at once")
	}
}

func TestTheFirstStepAfterALongPauseCanBeUndone(t *testing.T) {
	f := newFixture(t)
	beforePause := f.checkpoint(8 * time.Hour)
	f.checkpoint(0)
	f.update(func(st *record.State) { st.PrunedBefore = 1 })
	f.cfg.Settings = settingsFile(t, "[history]\nkeep = '2h'")
	if len(f.overdue()) > 0 {
		t.Error("a collection is due")
	}
	_, err := f.Expire(t.Context())
	disktest.Must(t, err)
	f.mustCollect()
	f.wantStored("the state before the step", beforePause.Tree, true)
}

func TestASandboxFollowsTheSettingsThatItWasMadeWith(t *testing.T) {
	f := newFixture(t)
	f.checkpoint(8 * time.Hour)
	f.checkpoint(7 * time.Hour)
	f.checkpoint(0)
	f.cfg.Settings = settingsFile(t, "[history]\nkeep = '1h'")
	expire := func(own string) (count int, notes string) {
		f.update(func(st *record.State) { st.PrunedBefore, st.Settings = 1, api.Text(settingsFile(t, own)) })
		ctx := notify.To(context.Background(), notify.Listener{Note: func(note string) { notes += note }})
		count, err := f.Expire(ctx)
		disktest.Must(t, err)
		return count, notes
	}
	if count, _ := expire(""); count != 0 {
		t.Errorf("%d checkpoints were given up by another file's rule", count)
	}
	if count, notes := expire("[history]\nkeep = 30"); count != 0 || !strings.Contains(notes, "line 2") {
		t.Errorf("with faulty settings, %d were given up and the notes are %q", count, notes)
	}
	if count, _ := expire("[history]\nkeep = '2h'"); count != 1 {
		t.Errorf("%d checkpoints were given up, want 1", count)
	}
}
