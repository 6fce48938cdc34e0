package cas

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// compactedFile holds the place in the log below which every pack has been
// through a compaction. It only saves work.
const compactedFile = "compacted"

// maxChain bounds the deltas that one read goes through, and so its time.
const maxChain = 16

// smallestDelta is about the least that a delta takes, with its link in the index.
const smallestDelta = headerSize + 32 + entrySize + 32

// recentBudget is the memory for the objects that a compaction read last.
const recentBudget = 8 << 20

var errCramped = errors.New("too little room to compact")

// A Compactor stores the marked objects of one collection in less room. It only
// appends new copies; the sweep that follows drops the old ones. The first call
// that names an object decides how it is stored, so present states come first,
// and then versions from the newest to the oldest. It passes over objects that
// it cannot read, and is not safe for concurrent use.
type Compactor struct {
	store   *Store
	ctx     context.Context
	gc      *collection
	encoder *denseEncoder
	// thorough has all whole objects compressed again, and not just the raw ones.
	thorough bool
	// compacted is the number in compactedFile.
	compacted uint64
	// decided has the objects that were named, and present those named to Whole.
	// renewed has those that count as new because their successor is.
	decided, present, renewed Marks
	// branches has the deltas that were given another base than their successor.
	branches Marks
	// heights has, for each base, the length of the longest chain that rests on it.
	heights map[Hash]int
	// recent holds plain bytes, since each version is soon the base of the next.
	recent      map[Hash][]byte
	recentBytes int
	random      randomRun
	// added counts the bytes that were appended, and room is its limit.
	added, room int64
}

// compact returns how many bytes it appended, and whether it ran out of room. The
// caller holds packsMu, and has sealed the open pack. It is sealed again.
func (s *Store) compact(ctx context.Context, gc *collection, plan func(*Compactor) error) (added int64, cramped bool, err error) {
	c, err := s.newCompactor(ctx, gc)
	if err != nil {
		return 0, false, err
	}
	defer denseEncoders.Put(c.encoder)
	if err = plan(c); err == nil {
		err = c.settleTheRest()
	}
	cramped = errors.Is(err, errCramped) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	if err != nil && !cramped {
		return 0, false, err
	}
	if c.added > 0 {
		if err := s.sealNow(); err != nil {
			return 0, false, err
		}
	}
	if c.thorough && !cramped {
		// If this fails, the next compaction only looks at more objects.
		_ = s.publish(s.path(compactedFile), []byte(strconv.FormatUint(gc.open, 10)+"\n"))
	}
	return c.added, cramped, nil
}

func (s *Store) newCompactor(ctx context.Context, gc *collection) (*Compactor, error) {
	free, err := s.Free()
	if err != nil {
		return nil, err
	}
	c := &Compactor{
		store: s, ctx: ctx, gc: gc, thorough: gc.share == collectShare, room: (free - reserveSize) / 2,
		heights: map[Hash]int{}, recent: map[Hash][]byte{},
	}
	c.encoder, _ = denseEncoders.Get().(*denseEncoder)
	c.decided.over(s.sealedPacks())
	c.present.over(s.sealedPacks())
	// Without a readable file the number is zero, and every pack is looked at.
	text, _ := readFile(s.fs, s.path(compactedFile), 32)
	if n, err := strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err == nil && n <= gc.open {
		c.compacted = n
	}
	// Garbage counts too: it may stay in its pack, and a Put brings it back to life.
	for h := range s.deltas() {
		c.noteHeights(h)
	}
	return c, nil
}

// noteHeights tells the bases of h what rests on them.
func (c *Compactor) noteHeights(h Hash) {
	steps, _ := c.store.chain(h)
	for i := 1; i < len(steps); i++ {
		base := steps[i].hash
		c.heights[base] = max(c.heights[base], c.heights[h]+i)
	}
}

// decide reports whether h is marked, and is named for the first time.
func (c *Compactor) decide(h Hash) bool { return c.gc.marked.has(h) && c.decided.Add(h) }

// isNew reports whether no earlier compaction has seen that copy.
func (c *Compactor) isNew(st step) bool {
	return st.at.pack.id.seq >= c.compacted || c.renewed.has(st.hash)
}

// Whole has h stored so that reading it needs no other object.
func (c *Compactor) Whole(h Hash) error {
	if !c.decide(h) {
		return c.ctx.Err()
	}
	c.present.Add(h)
	return c.storeWhole(h)
}

// Delta has an object stored as its difference from a newer version, if that
// saves room. It reports whether this call was the first to name older.
func (c *Compactor) Delta(older, newer Hash) (first bool, err error) {
	return c.delta(older, newer, false)
}

// GuardedDelta is Delta for an object through which many others are found, such as
// a directory. It limits what one damaged record can take with it: older does not
// rest on an object that was named to Whole, and each long chain starts whole.
func (c *Compactor) GuardedDelta(older, newer Hash) (first bool, err error) {
	return c.delta(older, newer, true)
}

func (c *Compactor) delta(older, newer Hash, guarded bool) (first bool, err error) {
	if !c.decide(older) {
		return false, c.ctx.Err()
	}
	if c.decide(newer) {
		if err := c.settle(newer); err != nil {
			return true, err
		}
	}
	if c.staysDelta(older, guarded) {
		return true, c.ctx.Err()
	}
	if stored, err := c.storeDelta(older, newer, guarded); stored || err != nil {
		return true, err
	}
	return true, c.storeWhole(older)
}

// staysDelta reports whether h is a delta whose base is needed in its own right,
// and may still be its base.
func (c *Compactor) staysDelta(h Hash, guarded bool) bool {
	steps, _ := c.store.chain(h)
	if len(steps) < 2 {
		return false
	}
	base := steps[1].hash
	return c.gc.marked.has(base) && (!guarded || !c.present.has(base))
}

// settle decides on an object of which no newer version is known.
func (c *Compactor) settle(h Hash) error {
	if c.staysDelta(h, false) {
		return c.ctx.Err()
	}
	return c.storeWhole(h)
}

func (c *Compactor) settleTheRest() error {
	for _, p := range c.store.sealedPacks() {
		for _, e := range p.index.entries {
			if !c.decide(e.hash) {
				continue
			}
			if err := c.settle(e.hash); err != nil {
				return err
			}
		}
	}
	return nil
}

// storeWhole replaces a delta by a whole copy, and a whole copy by a smaller one.
func (c *Compactor) storeWhole(h Hash) error {
	steps, _ := c.store.chain(h)
	if len(steps) == 0 {
		return c.ctx.Err()
	}
	old, isDelta := steps[0].at, len(steps) > 1
	if !isDelta && !c.mayShrink(steps[0]) {
		return c.ctx.Err()
	}
	plain, ok := c.read(h)
	if !ok {
		return c.ctx.Err()
	}
	var r record
	if c.thorough {
		r = c.encoder.dense(h, plain)
	} else {
		r = c.encoder.reader.codec.encode(h, plain, true)
	}
	// A gain of under a hundredth is not worth rewriting a pack for.
	if !isDelta && r.total()*100 > int64(old.size)*99 {
		return c.ctx.Err()
	}
	return c.append(old, r)
}

// mayShrink reports whether compressing a whole copy again is worth a try.
func (c *Compactor) mayShrink(st step) bool {
	// Small objects alone would seldom make a pack wasteful enough for Tidy to rewrite.
	const smallestForTidy = 4 << 10
	if !c.isNew(st) || st.at.size < headerSize+minCompress || !c.thorough && st.at.size < smallestForTidy {
		return false
	}
	if c.random.passesOver(st.at) {
		return false
	}
	var b [headerSize]byte
	if _, err := st.at.pack.file.ReadAt(b[:], int64(st.at.off)); err != nil {
		return false
	}
	k := headerFields(b[:]).kind
	return k == kindRaw && !c.random.looksRandom(st.at) || k == kindZstd && c.thorough
}

// storeDelta reports whether it stored older as a delta.
func (c *Compactor) storeDelta(older, newer Hash, guarded bool) (bool, error) {
	own, _ := c.store.chain(older)
	bases, _ := c.store.chain(newer)
	if len(own) == 0 || len(bases) == 0 || !c.gc.marked.has(newer) {
		return false, nil
	}
	old, isDelta := own[0].at, len(own) > 1
	if !isDelta && !c.isNew(own[0]) && !c.isNew(bases[0]) {
		return false, nil // An earlier compaction has tried this pair.
	}
	if guarded && c.present.has(newer) {
		// The version before older may have stayed whole for the same reason.
		c.renewed.Add(older)
		return false, nil
	}
	if !isDelta && old.size < smallestDelta {
		return false, nil
	}
	// Where the chain would grow too long, it branches off nearer to its whole end.
	// Such deltas grow with the distance, so they must save more to be taken.
	base, limit := newer, 0.9
	branches := len(bases)+c.heights[older] > maxChain && !guarded
	if branches {
		base, limit = c.branchPoint(bases, c.heights[older]), 0.5
	}
	plain, ok := c.read(older)
	basePlain, baseOK := c.read(base)
	if !ok || !baseOK || !c.mayRestOn(older, base) {
		return false, nil
	}
	r, ok := c.encoder.delta(older, plain, base, basePlain)
	if !ok {
		return false, nil
	}
	// A small delta is taken without learning how well the whole would compress.
	size := r.total() + entrySize
	isSmall := !isDelta && size*5 < int64(old.size)
	if !isSmall && float64(size) > limit*float64(c.encoder.dense(older, plain).total()) {
		return false, nil
	}
	if err := c.append(old, r); err != nil {
		return false, err
	}
	c.noteHeights(older)
	if branches {
		c.branches.Add(older)
	}
	return true, nil
}

// branchPoint chooses the base in a chain for a new branch, which carries height
// deltas already. That is the start of the last branch, whose content is still
// near, if it leaves the new one half the length of a chain. Otherwise it is the
// chain's whole end.
func (c *Compactor) branchPoint(chain []step, height int) Hash {
	last := slices.IndexFunc(chain, func(st step) bool { return c.branches.has(st.hash) })
	if last >= 0 && len(chain)-last+height <= maxChain/2 {
		return chain[last].hash
	}
	return chain[len(chain)-1].hash
}

// mayRestOn reports whether making h a delta of base leaves every chain complete,
// short enough and free of circles.
func (c *Compactor) mayRestOn(h, base Hash) bool {
	steps, complete := c.store.chain(base)
	circular := slices.ContainsFunc(steps, func(st step) bool { return st.hash == h })
	return complete && !circular && len(steps)+c.heights[h] <= maxChain
}

// read returns the plain bytes of h, which must not be changed.
func (c *Compactor) read(h Hash) ([]byte, bool) {
	if plain, ok := c.recent[h]; ok {
		return plain, true
	}
	plain, err := c.store.Get(h)
	if err != nil {
		return nil, false
	}
	const overhead = 100
	if c.recentBytes += len(plain) + overhead; c.recentBytes > recentBudget {
		clear(c.recent)
		c.recentBytes = len(plain)
	}
	c.recent[h] = plain
	return plain, true
}

// append does not spend the reserve, which the sweep may need.
func (c *Compactor) append(old place, r record) error {
	if c.added+r.total() > c.room {
		return errCramped
	}
	if err := c.store.makeRoom(); err != nil {
		return err
	}
	c.added += r.total()
	if err := c.store.supersede(old, r); err != nil {
		return err
	}
	return c.ctx.Err()
}
