package ignore

import "strings"

// segment is the part of a pattern between two slashes.
type segment struct {
	anyDepth bool // "**": any number of names
	tokens   []token
}

// token is a star, a set of bytes or one byte. Like git, we match bytes, not
// characters.
type token struct {
	set  *[256]bool
	star bool
	char byte
}

// anyByte is the set that "?" stands for.
var anyByte = func() *[256]bool {
	set := new([256]bool)
	invert(set)
	return set
}()

func compile(pattern string, anchored bool) (segments []segment, ok bool) {
	// All segments share one array of tokens.
	tokens := make([]token, 0, len(pattern))
	segments = make([]segment, 0, strings.Count(pattern, "/")+1)
	stars := 0
	end := func(mayBeEmpty bool) {
		deep := anchored && stars > 1 && stars == len(tokens)
		if !deep || !mayBeEmpty {
			segments = append(segments, segment{tokens: tokens})
		}
		if deep {
			segments = append(segments, segment{anyDepth: true})
		}
		tokens, stars = tokens[len(tokens):], 0
	}
	for pattern != "" {
		t := token{char: pattern[0]}
		pattern = pattern[1:]
		switch t.char {
		case '/':
			end(true)
			continue
		case '*':
			t.star = true
			stars++
		case '?':
			t.set = anyByte
		case '[':
			if t.set, pattern = compileSet(pattern); t.set == nil {
				return nil, false
			}
		case '\\':
			if pattern == "" {
				return nil, false
			}
			if t.char, pattern = pattern[0], pattern[1:]; t.char == '/' {
				end(false)
				continue
			}
		}
		tokens = append(tokens, t)
	}
	end(false)
	return segments, true
}

func invert(set *[256]bool) {
	for i := range set {
		set[i] = !set[i]
	}
}

// compileSet reads what follows a '['. The set is nil if that is malformed.
func compileSet(p string) (set *[256]bool, rest string) {
	set = new([256]bool)
	negated := p != "" && (p[0] == '!' || p[0] == '^')
	if negated {
		p = p[1:]
	}
	const none = -1
	for low, first := none, true; p != ""; first = false {
		if p[0] == ']' && !first {
			if negated {
				invert(set)
			}
			return set, p[1:]
		}
		if name, after, ok := cutClass(p); ok {
			ranges := classRanges(name)
			if ranges == "" {
				break
			}
			for ; ranges != ""; ranges = ranges[2:] {
				addRange(set, int(ranges[0]), int(ranges[1]))
			}
			p, low = after, none
			continue
		}
		isRange := p[0] == '-' && low != none && len(p) > 1 && p[1] != ']'
		if isRange {
			p = p[1:]
		}
		if p = strings.TrimPrefix(p, `\`); p == "" {
			break
		}
		if isRange {
			addRange(set, low, int(p[0]))
			low = none
		} else {
			low, set[p[0]] = int(p[0]), true
		}
		p = p[1:]
	}
	return nil, ""
}

func addRange(set *[256]bool, low, high int) {
	for c := low; c <= high; c++ {
		set[c] = true
	}
}

// cutClass takes "[:name:]" off the front of p.
func cutClass(p string) (name, rest string, ok bool) {
	p, opened := strings.CutPrefix(p, "[:")
	name, rest, closed := strings.Cut(p, "]")
	name, ok = strings.CutSuffix(name, ":")
	return name, rest, opened && closed && ok
}

// classRanges gives a class as pairs of first and last byte.
func classRanges(name string) string {
	return map[string]string{
		"alnum": "09AZaz", "alpha": "AZaz", "blank": "  \t\t", "cntrl": "\x00\x1f\x7f\x7f",
		"digit": "09", "graph": "!~", "lower": "az", "print": " ~", "punct": "!/:@[`{~",
		"space": "  \t\n\r\r", "upper": "AZ", "xdigit": "09AFaf",
	}[name]
}

// match backtracks to the last star only, so no pattern takes exponential time.
func (s segment) match(name string) bool {
	t, n, starT, starN := 0, 0, -1, 0
	for n < len(name) {
		switch {
		case t < len(s.tokens) && s.tokens[t].star:
			t++
			starT, starN = t, n
		case t < len(s.tokens) && s.tokens[t].accepts(name[n]):
			t, n = t+1, n+1
		case starT >= 0:
			starN++
			t, n = starT, starN
		default:
			return false
		}
	}
	for t < len(s.tokens) && s.tokens[t].star {
		t++
	}
	return t == len(s.tokens)
}

func (t token) accepts(c byte) bool {
	if t.set != nil {
		return t.set[c]
	}
	return t.char == c
}

// matchPath is [segment.match] one level up: names for bytes, "**" for a star.
func matchPath(segments []segment, path string) bool {
	s, deepS, deepPath := 0, -1, ""
	for path != "" {
		name, rest, _ := strings.Cut(path, "/")
		switch {
		case s < len(segments) && segments[s].anyDepth:
			s++
			deepS, deepPath = s, path
		case s < len(segments) && segments[s].match(name):
			s, path = s+1, rest
		case deepS >= 0:
			_, deepPath, _ = strings.Cut(deepPath, "/")
			s, path = deepS, deepPath
		default:
			return false
		}
	}
	for s < len(segments) && segments[s].anyDepth {
		s++
	}
	return s == len(segments)
}
