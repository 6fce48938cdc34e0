package durability

import (
	"maps"
	"slices"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/vfs/memfs"
)

func TestFlippedByteIsHarmlessOrReported(t *testing.T) {
	r := seamRig(t)
	r.save(one, "f", version(1), "tag")
	r.collect(garbage)
	r.save(one, "f", version(2))
	r.must(r.tryWrite(one, "f", version(3)))
	flipBytes(r, map[string]int{"base": 0, "0": 0, "tag": 1, "2": 2, "": 3}, filesAt)
}

// flipBytes flips bytes of the packs, one at a time. states has the version at each
// revision of the sandbox one, and filesAt the files of a version.
func flipBytes(r *rig, states map[string]int, filesAt func(int) map[string]string) {
	t, sound := r.t, r.stopped()

	files := r.on(sound).packFiles()
	var flips, reported, mended int
	for _, path := range slices.Sorted(maps.Keys(files)) {
		for off := 0; off < len(files[path]); off += setting(t, "SNAPFS_TEST_STRIDE", 41) {
			r := r.on(sound.Restart(memfs.Kill, 0))
			r.overwrite(path, off, files[path][off]^1<<(off%8))
			r.must(r.open())
			readable := func() (count int) {
				for rev, n := range states {
					if got, err := r.files(one, rev); err == nil && !maps.Equal(got, filesAt(n)) {
						t.Fatalf("with byte %d of %s flipped, %q holds %.10q", off, path, rev, got)
					} else if err == nil {
						count++
					}
				}
				return count
			}
			whole, problems := readable() == len(states), r.problems()
			if !whole && len(problems) == 0 {
				t.Fatalf("byte %d of %s does harm, and the check is clean", off, path)
			}
			left := r.repair()
			if readable() < len(states) && len(left) == 0 {
				t.Fatalf("byte %d of %s does harm, and the repair is clean", off, path)
			}
			// No single byte takes the sandbox, or the collector, with it.
			r.must(errOf(r.Locate(r.ctx, one)))
			r.collect(garbage)
			r.abandon()
			flips, reported = flips+1, reported+min(len(problems), 1)
			if len(problems) > 0 && len(left) == 0 {
				mended++
			}
		}
	}
	t.Logf("%d flips: %d reported, of which %d were mended in full", flips, reported, mended)
}
