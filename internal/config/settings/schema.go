package settings

import (
	"slices"
	"strings"
	"unicode"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// maxDepth is the length of the longest key.
const maxDepth = 4

// anyName stands in a key for a name of the user's choice.
const anyName = "NAME"

// schema lists the keys of both files.
func schema() [][]string {
	return [][]string{
		{"agents", "record_prompts"},
		{"execution", "environment"},
		{"execution", "priority"},
		{"history", "keep"},
		{"resource_types", anyName, "inherits"},
		{"resource_types", anyName, "sandbox_strategy"},
		{"sandbox", "custom_strategies", anyName, "module"},
		{"sandbox", "custom_strategies", anyName, "class"},
		{"sandbox", "custom_strategies", anyName, "python"},
		{"sandbox", "custom_strategies", anyName, "timeout"},
		{"sandbox", "strategy"},
	}
}

// check refuses an unknown key, and a value of the wrong type.
func (e entry) check() error {
	fits := schema()
	for depth, part := range e.key {
		if depth == len(fits[0]) {
			return e.errorf("%s is a value, not a table\nWrite %s = \"...\".", phrase.Quote(strings.Join(e.key[:depth], ".")), e.key[depth-1])
		}
		if fits[0][depth] == anyName {
			if slices.ContainsFunc(fits, func(k []string) bool { return k[depth+1] == part }) && e.kind != unstable.Table && depth == len(e.key)-1 {
				return e.errorf("%s is in a table that has no name\nPut it under [%s.NAME].", part, strings.Join(e.key[:depth], "."))
			}
			if err := names.Check("strategy or resource type", part); err != nil {
				return e.errorf("%v", err)
			}
			continue
		}
		var known []string
		for _, k := range fits {
			known = append(known, k[depth])
		}
		if !slices.Contains(known, part) {
			return e.errorf("unknown key %s\n%s", phrase.Quote(part), keyAdvice(part, slices.Compact(known)))
		}
		fits = slices.DeleteFunc(fits, func(k []string) bool { return k[depth] != part })
	}
	last := e.key[len(e.key)-1]
	switch {
	case len(e.key) < len(fits[0]):
		if e.kind != unstable.Table {
			return e.errorf("%s must be a table\nWrite [%s] on a line of its own, with its keys below.", e.name(), e.name())
		}
	case last == "timeout" && (e.kind == unstable.Integer || e.kind == unstable.Float):
	case last == "record_prompts":
		if e.kind != unstable.Bool {
			return e.errorf("%s must be true or false, without quotes\nWrite %s = false.", e.name(), last)
		}
	case last == "keep" && e.kind != unstable.String:
		return e.errorf("%s must be a time with its unit, in quotes\nWrite keep = \"30d\".", e.name())
	case e.kind != unstable.String:
		return e.errorf("%s must be text in quotes\nWrite %s = \"...\".", e.name(), last)
	case e.text == "" || strings.ContainsFunc(e.text, unicode.IsControl):
		return e.errorf("%s is empty or holds a control character\nGive it a value on one line, or remove it.", e.name())
	}
	return nil
}

// keyAdvice tells a misplaced key from a mistyped one.
func keyAdvice(key string, known []string) string {
	if slices.Contains(known, "sandbox_"+key) {
		return advice(key, known)
	}
	for _, k := range schema() {
		if i := slices.Index(k, key); i > 0 && key != anyName {
			if k[i] != k[len(k)-1] {
				return "Write [" + strings.Join(k[:len(k)-1], ".") + "]."
			}
			return "It belongs under [" + strings.Join(k[:i], ".") + "]."
		}
	}
	return advice(key, known)
}

// advice lists the choices, after the likeliest one if any is near.
func advice(word string, choices []string) string {
	list := "The choices are: " + strings.Join(choices, ", ") + "."
	word = strings.ToLower(word[:min(len(word), names.MaxLength)])
	best, least := "", len(word)/3+2
	for _, choice := range choices {
		d := distance(word, strings.ToLower(choice))
		if len(word) > 2 && strings.Contains(choice, word) {
			d = min(d, 2)
		}
		if d < least {
			best, least = choice, d
		}
	}
	if best == "" {
		return list
	}
	return "Did you mean " + best + "? " + list
}

// distance returns the Levenshtein distance between a and b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}

// choose finds word among the choices, in another letter case if need be.
func choose(word string, choices []string) (string, bool) {
	if slices.Contains(choices, word) {
		return word, true
	}
	i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, word) })
	if i < 0 {
		return "", false
	}
	return choices[i], true
}
