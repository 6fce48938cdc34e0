package daemon

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// quietBytes is the most that a quiet daemon allocates between two looks.
	quietBytes = 256 << 10
	// worthTrimming is how much must have been allocated since the last trim.
	worthTrimming = 4 << 20
)

// trimmer gives memory back to the system after a burst of work. It watches
// allocation rather than calls, since most work arrives through the mounts.
type trimmer struct{ atLastLook, atLastTrim uint64 }

// trimIfQuiet calls dropCache before a trim, since a walk of a large tree leaves the cache full.
func (t *trimmer) trimIfQuiet(dropCache func()) {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(sample)
	allocated := sample[0].Value.Uint64()
	if allocated-t.atLastLook < quietBytes && allocated-t.atLastTrim > worthTrimming {
		dropCache()
		// Pools give up their buffers only at the second collection.
		runtime.GC()
		debug.FreeOSMemory()
		t.atLastTrim = allocated
	}
	t.atLastLook = allocated
}
