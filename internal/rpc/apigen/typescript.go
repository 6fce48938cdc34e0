package main

import (
	"fmt"
	"slices"
	"strings"
)

// typeScriptWidth is the line width in biome.json.
const typeScriptWidth = 130

var inTypeScript = language{
	simple:  map[string]string{"string": "string", "boolean": "boolean", "integer": "number", "number": "number", "null": "null", "": "unknown"},
	list:    "Array<%s>",
	mapping: "Record<string, %s>",
}

// typeScript returns a module with a type for each schema, and a table of the calls.
func typeScript(doc *document) string {
	out := &strings.Builder{}
	fmt.Fprintf(out, "// %s\n", generatedNotice)
	for _, name := range sortedKeys(doc.Components.Schemas) {
		s := doc.Components.Schemas[name]
		out.WriteString("\n" + jsDoc(s.Description, ""))
		typeScriptType(out, name, s)
	}
	out.WriteString("\n/** The calls that take and give JSON. */\nexport interface Calls {\n")
	for _, op := range doc.operations() {
		if op.request() == nil || op.result() == nil {
			continue
		}
		key := op.ID
		if strings.Contains(key, "-") {
			key = `"` + key + `"`
		}
		out.WriteString(jsDoc(op.Description, "  "))
		fmt.Fprintf(out, "  %s: { request: %s; result: %s };\n", key, inTypeScript.spell(op.request()), inTypeScript.spell(op.result()))
	}
	out.WriteString("}\n\n/** The requests of the calls that give raw content. */\nexport interface Downloads {\n")
	for _, op := range doc.operations() {
		if _, raw := op.Responses["200"].Content[rawContent]; raw {
			fmt.Fprintf(out, "%s  %s: %s;\n", jsDoc(op.Description, "  "), op.ID, inTypeScript.spell(op.request()))
		}
	}
	return out.String() + "}\n"
}

func typeScriptType(out *strings.Builder, name string, s *schema) {
	if s.Properties == nil {
		choices := inTypeScript.choices(s)
		if choices == nil {
			choices = []string{inTypeScript.spell(s)}
		}
		line := fmt.Sprintf("export type %s = %s;", name, strings.Join(choices, " | "))
		if len(line) > typeScriptWidth {
			line = fmt.Sprintf("export type %s =\n  | %s;", name, strings.Join(choices, "\n  | "))
		}
		fmt.Fprintln(out, line)
		return
	}
	if len(s.Properties) == 0 {
		fmt.Fprintf(out, "export type %s = Record<string, never>;\n", name)
		return
	}
	fmt.Fprintf(out, "export interface %s {\n", name)
	for _, key := range sortedKeys(s.Properties) {
		property, optional := s.Properties[key], "?"
		if slices.Contains(s.Required, key) {
			optional = ""
		}
		fmt.Fprintf(out, "%s  %s%s: %s;\n", jsDoc(property.Description, "  "), key, optional, inTypeScript.spell(property))
	}
	out.WriteString("}\n")
}

func jsDoc(text, indent string) string {
	if text == "" {
		return ""
	}
	if line := indent + "/** " + text + " */\n"; len(line) <= typeScriptWidth {
		return line
	}
	return indent + "/**\n" + wrap(text, indent+" * ", typeScriptWidth) + indent + " */\n"
}
