package cas

// What the tests outside this package need of its insides.

var ErrFormat = errFormat

func (s *Store) Dir() string { return s.dir }

func (s *Store) SetRef(name string, h Hash) error { return s.setRef(name, h) }

func (p Problem) Pack() string { return p.pack }

func ParseHash(text string) (h Hash, err error) {
	err = h.UnmarshalText([]byte(text))
	return h, err
}

const MaxChain = maxChain

// Depth counts the deltas between h and a whole object. It is -1 if they lead to none.
func (s *Store) Depth(h Hash) int {
	steps, complete := s.chain(h)
	if !complete {
		return -1
	}
	return len(steps) - 1
}
