package main

import (
	"fmt"
	"slices"
	"strings"
)

// pythonWidth is the line width of ruff.
const pythonWidth = 88

var inPython = language{
	simple:  map[string]string{"string": "str", "boolean": "bool", "integer": "int", "number": "float", "null": "None", "": "Any"},
	list:    "list[%s]",
	mapping: "dict[str, %s]",
}

// pythonKeywords cannot be the names of attributes.
var pythonKeywords = strings.Fields(`and as assert async await break class continue def del elif else except finally
	for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

const pythonHead = `"""The requests and results of the HTTP API, as typed dictionaries."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, TypedDict, Union, cast
`

const pythonCalls = `

class Calls:
    """The calls that take and give JSON."""

    def __init__(self, send: Callable[[str, Mapping[str, object]], object]) -> None:
        self._send = send
`

// python returns a module with a type for each schema, and a method for each call.
func python(doc *document) string {
	out := &strings.Builder{}
	fmt.Fprintf(out, "# %s\n%s", generatedNotice, pythonHead)
	// Aliases are evaluated at once, so they come after the classes that they name.
	var aliases string
	for _, name := range sortedKeys(doc.Components.Schemas) {
		if s := doc.Components.Schemas[name]; s.Properties != nil {
			pythonClass(out, name, s)
		} else {
			aliases += "\n" + wrap(s.Description, "# ", pythonWidth) + name + " = " + pythonAlias(s) + "\n"
		}
	}
	out.WriteString("\n" + aliases + pythonCalls)
	for _, op := range doc.operations() {
		if op.request() == nil || op.result() == nil {
			continue
		}
		method := strings.ReplaceAll(op.ID, "-", "_")
		if method == "list" {
			method = "list_" // Otherwise it would hide the type in the annotations.
		}
		result := inPython.spell(op.result())
		fmt.Fprintf(out, "\n    def %s(self, request: %s) -> %s:\n", method, inPython.spell(op.request()), result)
		fmt.Fprintf(out, "        return cast(%q, self._send(%q, request))\n", result, op.ID)
	}
	return out.String()
}

func pythonAlias(s *schema) string {
	switch {
	case s.Enum != nil:
		return "Literal[\n    " + strings.Join(inPython.choices(s), ",\n    ") + ",\n]"
	case s.OneOf != nil:
		return "Union[" + strings.Join(inPython.choices(s), ", ") + "]"
	}
	return inPython.spell(s)
}

// pythonClass writes a typed dictionary. Python 3.9 cannot mark single keys as required, and a
// class cannot name a key such as "from", so those keys are in base classes.
func pythonClass(out *strings.Builder, name string, s *schema) {
	var bases []string
	var required, optional string
	for _, key := range sortedKeys(s.Properties) {
		property, isRequired := s.Properties[key], slices.Contains(s.Required, key)
		line := wrap(property.Description, "    # ", pythonWidth) + "    " + key + ": " + inPython.spell(property) + "\n"
		switch {
		case slices.Contains(pythonKeywords, key):
			base := "_" + name + "_" + key
			fmt.Fprintf(out, "\n\n%s = TypedDict(\n    %q,\n    {%q: %q},\n", base, base, key, inPython.spell(property))
			if !isRequired {
				out.WriteString("    total=False,\n")
			}
			out.WriteString(")\n")
			bases = append(bases, base)
		case isRequired:
			required += line
		default:
			optional += line
		}
	}
	if required != "" && optional != "" {
		fmt.Fprintf(out, "\n\nclass _%s(TypedDict):\n%s", name, required)
		bases, required = append(bases, "_"+name), ""
	}
	if bases == nil {
		bases = []string{"TypedDict"}
	}
	if optional != "" {
		bases = append(bases, "total=False")
	}
	fmt.Fprintf(out, "\n\nclass %s(%s):\n%s", name, strings.Join(bases, ", "), docstring(s.Description))
	if keys := required + optional; keys != "" {
		out.WriteString("\n" + keys)
	}
}

func docstring(text string) string {
	if line := `    """` + text + `"""` + "\n"; len(line) <= pythonWidth+1 {
		return line
	}
	return `    """` + "\n" + wrap(text, "    ", pythonWidth) + `    """` + "\n"
}
