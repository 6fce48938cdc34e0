package main

import (
	"fmt"
	"strconv"
	"strings"
)

// language says how a client's language spells types.
type language struct {
	// simple maps the simple types of JSON Schema to the language's. "" is any value.
	simple map[string]string
	// list and mapping are formats, which take the type of the elements.
	list, mapping string
}

// spell returns the type of a schema that is not an object with properties, nor an enumeration.
func (l language) spell(s *schema) string {
	switch {
	case s.Ref != "":
		return strings.TrimPrefix(s.Ref, refPrefix)
	case s.OneOf != nil:
		return strings.Join(l.choices(s), " | ")
	case s.Items != nil:
		return fmt.Sprintf(l.list, l.spell(s.Items))
	case s.Values != nil:
		return fmt.Sprintf(l.mapping, l.spell(s.Values))
	}
	return l.simple[s.Type]
}

// choices spells the members of a union or an enumeration.
func (l language) choices(s *schema) []string {
	var all []string
	for _, one := range s.OneOf {
		all = append(all, l.spell(one))
	}
	for _, value := range s.Enum {
		all = append(all, strconv.Quote(value))
	}
	return all
}
