package gc

import (
	"bytes"
	"errors"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func (f *fixture) quota(limit int64) *Quota {
	f.update(func(st *record.State) { st.MaxSize = limit })
	return f.NewQuota(f.t.Context(), f)
}

func TestQuotaCountsNeitherGarbageNorTheSource(t *testing.T) {
	f := newFixture(t)
	q := f.quota(3 * fileSize)
	f.checkpoint(0)
	f.inMemory = append(f.inMemory, f.newFile(fileSize))
	f.newFile(4 * fileSize)
	if q.Fits(0) {
		t.Error("the running count lacks the garbage")
	}
	disktest.Must(t, q.Admit(fileSize/2))
	if used := f.rec.Added.Load(); used < 2*fileSize {
		t.Errorf("two files count as %d bytes", used)
	}
	if err := q.Admit(fileSize); !errors.Is(err, syscall.EDQUOT) {
		t.Errorf("beyond the quota: %v", err)
	}
	disktest.Must(t, f.quota(0).Admit(1<<40))
}

func TestQuotaStopsAFileThatNoTreeHoldsYet(t *testing.T) {
	f := newFixture(t)
	q := f.quota(1 << 20)
	file, err := q.WriteFile(bytes.NewReader(random(fileSize)))
	if err != nil || file.Size != fileSize || f.rec.Added.Load() < fileSize {
		t.Errorf("wrote %d bytes and counted %d: %v", file.Size, f.rec.Added.Load(), err)
	}
	if _, err := q.WriteFile(bytes.NewReader(random(8 << 20))); !errors.Is(err, syscall.EDQUOT) {
		t.Errorf("beyond the quota: %v", err)
	}
}
