package gitobject

import (
	"cmp"
	"errors"
	"slices"
)

// ErrTooFar reports a walk that would read more commits than it was allowed.
var ErrTooFar = errors.New("too many commits to count")

// slop is how many more commits a walk reads, in case those of the same second
// hide one that it has found.
const slop = 100

// Only lists, newest first, the commits that tip reaches and none of others does,
// as "git rev-list TIP --not OTHERS". It reads about limit commits at most.
//
// Like git it goes by dates, so with wrong clocks it may list too many. It never
// lists too few.
func (r *Reader) Only(tip string, others []string, limit int) ([]Commit, error) {
	if tip == "" || slices.Contains(others, tip) {
		return nil, nil
	}
	w := walk{reader: r, nodes: map[string]*node{}}
	for _, id := range others {
		w.hide(w.add(id))
	}
	w.add(tip)
	var found []*node
	for ; w.open > 0; limit-- {
		if limit == 0 {
			return nil, ErrTooFar
		}
		if n := w.next(); !n.hidden {
			found = append(found, n)
		}
	}
	for range slop {
		if len(w.queue) == 0 || len(found) == 0 || w.queue[0].Time < found[len(found)-1].Time {
			break
		}
		w.next()
	}
	var commits []Commit
	for _, n := range found {
		if n.hidden {
			continue
		}
		if n.err != nil {
			return nil, n.err
		}
		commits = append(commits, n.Commit)
	}
	return commits, nil
}

// node is a commit that a walk has met. One that cannot be read has no parents,
// and matters only if it is not hidden in the end.
type node struct {
	Commit
	err             error
	hidden, visited bool
}

type walk struct {
	reader *Reader
	nodes  map[string]*node
	// queue holds the nodes that are still to be visited, newest first.
	queue []*node
	// open counts those of them that are not hidden.
	open int
}

func (w *walk) add(id string) *node {
	if n := w.nodes[id]; n != nil {
		return n
	}
	n := &node{}
	n.Commit, n.err = w.reader.Commit(id)
	w.nodes[id] = n
	// It goes behind the others of the same second.
	i, _ := slices.BinarySearchFunc(w.queue, n, func(queued, n *node) int { return cmp.Or(cmp.Compare(n.Time, queued.Time), -1) })
	w.queue = slices.Insert(w.queue, i, n)
	w.open++
	return n
}

// next visits the newest node of the queue.
func (w *walk) next() *node {
	n := w.queue[0]
	w.queue = w.queue[1:]
	n.visited = true
	if !n.hidden {
		w.open--
	}
	for _, id := range n.Parents {
		if parent := w.add(id); n.hidden {
			w.hide(parent)
		}
	}
	return n
}

// hide marks n and all that the walk has met behind it.
func (w *walk) hide(n *node) {
	if n.hidden {
		return
	}
	n.hidden = true
	if !n.visited {
		w.open--
		return
	}
	for _, id := range n.Parents {
		w.hide(w.nodes[id])
	}
}
