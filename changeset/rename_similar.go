package changeset

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

// The search for edited renames is bounded. A file that it leaves out is still
// listed, as a deletion and an addition.
const (
	renameMinSimilarity = 50       // percent, as in git
	renameMaxFile       = 4 << 20  // bytes in one file
	renameBudget        = 32 << 20 // bytes read on each side
	renameMaxHolders    = 16       // a piece that more deleted files hold points to none
	renameMaxCandidates = 4        // deleted files scored for their pieces, per added one
)

// pairSimilar pairs plain files that share at least half their content, the
// closest first. Nobody reads the patch of a folded file, so those are spared.
func (r *renamer) pairSimilar(ctx context.Context, trees *snapshot.Store) error {
	deleted, added := renameSidesOf(r.deleted), renameSidesOf(r.added)
	deleted, added = worthComparing(deleted, added), worthComparing(added, deleted)
	index := renameIndex{files: deleted, byName: map[string]int{}, byIno: map[uint64]int{}}
	for i := range deleted {
		if err := deleted[i].read(ctx, trees); err != nil {
			return err
		}
		index.add(i)
	}
	for _, holders := range index.holders {
		if err := ctx.Err(); err != nil {
			return err
		}
		slices.Sort(holders)
	}

	type pair struct {
		deleted, added *Change
		similarity     int
		sameName       int
	}
	var pairs []pair
	for _, to := range added {
		if err := to.read(ctx, trees); err != nil {
			return err
		}
		for _, i := range index.candidates(to) {
			from := deleted[i]
			p := pair{deleted: from.change, added: to.change, similarity: from.pieces.similarity(to.pieces)}
			if from.entry.Name == to.entry.Name {
				p.sameName = 1
			}
			if p.similarity >= renameMinSimilarity {
				pairs = append(pairs, p)
			}
		}
	}
	slices.SortStableFunc(pairs, func(a, b pair) int { return cmp.Or(b.similarity-a.similarity, b.sameName-a.sameName) })
	for _, p := range pairs {
		if p.deleted.Status == Deleted && p.added.Status == Added {
			joinRename(p.deleted, p.added, min(p.similarity, 99)) // 100 says that the bytes are equal
		}
	}
	return nil
}

// renameSide is a deleted or an added file.
type renameSide struct {
	change *Change
	entry  *snapshot.Entry
	pieces renamePieces
}

func renameSidesOf(changes []*Change) (sides []renameSide) {
	for _, c := range changes {
		e := &c.New
		if c.Status == Deleted {
			e = &c.Old
		}
		if e.Type == snapshot.TypeFile && e.Size <= renameMaxFile && foldKeyOf(c) == (foldKey{}) {
			sides = append(sides, renameSide{change: c, entry: e})
		}
	}
	return sides
}

func (s *renameSide) read(ctx context.Context, trees *snapshot.Store) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	data, err := trees.ReadFile(*s.entry)
	if errors.Is(err, cas.ErrNotFound) {
		return nil // an old checkpoint gave it up; without pieces it resembles nothing
	}
	if err != nil {
		return fmt.Errorf("read %q: %w", s.change.Path, err)
	}
	s.pieces = renamePiecesOf(data)
	return nil
}

// worthComparing returns the files that are close enough in size to one of the
// others, as far as the budget goes. Those whose name recurs there come first.
func worthComparing(files, others []renameSide) (worth []renameSide) {
	sizes, names := make([]int64, len(others)), map[string]bool{}
	for i, other := range others {
		sizes[i], names[other.entry.Name] = other.entry.Size, true
	}
	slices.Sort(sizes)
	left := int64(renameBudget)
	for _, recurs := range [...]bool{true, false} {
		for _, f := range files {
			size := f.entry.Size
			i, _ := slices.BinarySearch(sizes, size*renameMinSimilarity/100)
			near := i < len(sizes) && sizes[i]*renameMinSimilarity/100 <= size
			if near && names[f.entry.Name] == recurs && size <= left {
				worth, left = append(worth, f), left-size
			}
		}
	}
	return worth
}

// renameIndex finds the few deleted files that an added one may have come from,
// so that not every pair has to be compared.
type renameIndex struct {
	files []renameSide
	// holders has a piece's hash above the number of a file that has it, sorted.
	// It is split by the hash's top byte, so that sorting can be interrupted.
	holders [256][]uint64
	byName  map[string]int
	byIno   map[uint64]int
}

func (x *renameIndex) add(i int) {
	f := x.files[i]
	x.byName[f.entry.Name], x.byIno[f.entry.Ino] = i, i
	for _, p := range f.pieces {
		x.holders[p.hash>>24] = append(x.holders[p.hash>>24], uint64(p.hash)<<32|uint64(i))
	}
}

func (x *renameIndex) candidates(to renameSide) []int {
	shared := map[int]int{}
	for _, p := range to.pieces {
		holders := x.holders[p.hash>>24]
		start, _ := slices.BinarySearch(holders, uint64(p.hash)<<32)
		end := start
		for end < len(holders) && uint32(holders[end]>>32) == p.hash && end-start <= renameMaxHolders {
			end++
		}
		if end-start <= renameMaxHolders {
			for _, holder := range holders[start:end] {
				shared[int(uint32(holder))] += int(p.bytes)
			}
		}
	}
	share := func(i int) float64 { return float64(shared[i]) / float64(max(x.files[i].entry.Size, to.entry.Size)) }
	best := slices.SortedFunc(maps.Keys(shared), func(a, b int) int { return cmp.Or(cmp.Compare(share(b), share(a)), a-b) })
	best = best[:min(len(best), renameMaxCandidates)]
	if i, ok := x.byName[to.entry.Name]; ok {
		best = append(best, i)
	}
	if i, ok := x.byIno[to.entry.Ino]; ok {
		best = append(best, i)
	}
	return slices.DeleteFunc(best, func(i int) bool {
		a, b := x.files[i].entry.Size, to.entry.Size
		return min(a, b) < max(a, b)*renameMinSimilarity/100
	})
}
