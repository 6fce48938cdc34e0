package ignore

import "iter"

const (
	// fewRules is how many rules are quicker to try than to look up.
	fewRules = 500
	// maxKey is the most bytes that a key of an index has.
	maxKey = 6
)

// index finds the few rules that may match a path. Each rule is filed under one
// key: some plain bytes of its pattern, which every path that it matches must
// contain. A rule without any is filed under "". The numbers under a key ascend.
type index map[string][]int

func newIndex(rules []rule) index {
	x := make(index, len(rules))
	for i := range rules {
		key := x.rarestKey(&rules[i])
		x[key] = append(x[key], i)
	}
	return x
}

// rarestKey returns, of the keys that r could have, the one with the fewest rules.
func (x index) rarestKey(r *rule) string {
	var best, key [maxKey]byte
	bestSize, fewest := 0, 0
	for _, s := range r.segments {
		for end := range s.tokens {
			size := keyEndingAt(&key, s.tokens, end)
			if size == 0 {
				continue
			}
			rules := len(x[string(key[maxKey-size:])])
			if bestSize == 0 || rules < fewest || rules == fewest && size > bestSize {
				best, bestSize, fewest = key, size, rules
			}
		}
	}
	return string(best[maxKey-bestSize:])
}

// keyEndingAt fills the end of key with the plain bytes up to tokens[end], and
// returns their number. That is zero if they are only the start of a longer key.
func keyEndingAt(key *[maxKey]byte, tokens []token, end int) (size int) {
	for size < maxKey && size <= end && tokens[end-size].plain() {
		key[maxKey-1-size] = tokens[end-size].char
		size++
	}
	if size < maxKey && end+1 < len(tokens) && tokens[end+1].plain() {
		return 0
	}
	return size
}

func (t token) plain() bool { return !t.star && t.set == nil }

// candidates yields the rules under each key that path contains.
func (x index) candidates(path string) iter.Seq[[]int] {
	return func(yield func([]int) bool) {
		if !yield(x[""]) {
			return
		}
		for start := range len(path) {
			for end := start + 1; end <= min(start+maxKey, len(path)) && path[end-1] != '/'; end++ {
				if rules := x[path[start:end]]; rules != nil && !yield(rules) {
					return
				}
			}
		}
	}
}
