package cas

// looksRandom reports whether a sample of a large object has the even spread of
// bytes that marks what is compressed or encrypted already. It costs a twentieth
// of the attempt that it saves.
func looksRandom(data []byte) bool {
	// An odd stride does not keep meeting one field of a table.
	return len(data) >= smallestSampled && isEvenlySpread(data, (len(data)/samples-1)|1)
}

// An object of at least smallestSampled bytes is judged by so many of them.
const samples, smallestSampled = 1024, 32 << 10

// isEvenlySpread judges the samples that lie a stride apart from the start of data.
func isEvenlySpread(data []byte, stride int) bool {
	var seen [256]uint16
	pairs := 0
	for i := range samples {
		b := data[i*stride]
		pairs += int(seen[b])
		seen[b]++
	}
	// Random bytes give 2,046 equal pairs, give or take 45.
	return pairs < 2250
}

// A randomRun spares a compaction the reading of a large file that cannot be
// compressed. It counts the raw records of one size that looked random in a row, and
// the longer that run is, the more of the next ones it passes over unseen. Where
// such a file turns plain, the blocks up to the next look therefore stay raw.
type randomRun struct {
	size           uint32
	length, unseen int
}

// maxUnseen makes the stride odd, so that the looks do not keep meeting one half of a pattern.
const maxUnseen = 254

// passesOver reports whether a record is taken for part of the run without a look.
func (r *randomRun) passesOver(at place) bool {
	if at.size != r.size || r.unseen >= min(r.length/8, maxUnseen) {
		return false
	}
	r.length++
	r.unseen++
	return true
}

// looksRandom judges a raw record by its start, its middle and its end.
func (r *randomRun) looksRandom(at place) bool {
	if at.size < headerSize+smallestSampled {
		return false
	}
	var b [samples]byte
	for _, off := range []int64{int64(at.off) + headerSize, at.end() - int64(at.size)/2, at.end() - samples} {
		if _, err := at.pack.file.ReadAt(b[:], off); err != nil || !isEvenlySpread(b[:], 1) {
			*r = randomRun{}
			return false
		}
	}
	if at.size != r.size {
		*r = randomRun{size: at.size}
	}
	r.length++
	r.unseen = 0
	return true
}
