package fsmodel_test

import (
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/fsmodel"
)

func TestSeedDecidesTheTree(t *testing.T) {
	fill := func(seed uint64) string {
		dir := t.TempDir()
		fsmodel.New(t, fsmodel.Options{Seed: seed, Links: true, FIFOs: true, Mmap: true, Hold: true, Linux: true}, dir).Run(150)
		return dir
	}
	one := fill(1)
	if err := disktest.Compare(one, fill(1), disktest.Links|disktest.LinkCounts); err != nil {
		t.Errorf("one seed gave two trees: %v", err)
	}
	if disktest.Compare(one, fill(2), 0) == nil {
		t.Error("two seeds gave one tree")
	}
}
