package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/types"
	"reflect"
	"regexp"
	"slices"
	"strings"
)

const refPrefix = "#/components/schemas/"

// schema is the part of JSON Schema that the API needs. The zero schema allows any value.
type schema struct {
	Ref         string             `json:"$ref,omitempty"`
	Description string             `json:"description,omitempty"`
	Type        string             `json:"type,omitempty"`
	Format      string             `json:"format,omitempty"`
	Encoding    string             `json:"contentEncoding,omitempty"`
	Enum        []string           `json:"enum,omitempty"`
	OneOf       []*schema          `json:"oneOf,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Values      *schema            `json:"additionalProperties,omitempty"`
	Required    []string           `json:"required,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
}

func ref(name string) *schema { return &schema{Ref: refPrefix + name} }

func orNull(s *schema) *schema { return &schema{OneOf: []*schema{s, {Type: "null"}}} }

// builder turns Go types into schemas, by the rules of encoding/json.
type builder struct {
	*source
	schemas map[string]*schema
	// inRequest says that the owner reads the present type, and does not write it.
	inRequest bool
	problems  []error
}

func newBuilder(src *source) *builder {
	return &builder{source: src, schemas: map[string]*schema{
		// Text writes its own JSON, which its declaration does not show.
		"Text": {
			Description: "Text may hold any bytes. It is a string if they are UTF-8.",
			OneOf:       []*schema{{Type: "string"}, ref("Base64")},
		},
		"Base64": {
			Description: "Base64 is text that is not UTF-8.",
			Type:        "object",
			Required:    []string{"base64"},
			Properties:  map[string]*schema{"base64": {Type: "string", Encoding: "base64"}},
		},
	}}
}

func (b *builder) schemaOf(expr ast.Expr) *schema {
	name := types.ExprString(expr)
	switch name {
	case "string":
		return &schema{Type: "string"}
	case "bool":
		return &schema{Type: "boolean"}
	case "int", "int64", "uint", "uint64":
		return &schema{Type: "integer"}
	case "float64":
		return &schema{Type: "number"}
	case "any":
		return &schema{}
	case "[]byte":
		return &schema{Type: "string", Encoding: "base64"}
	case "time.Time":
		return &schema{Type: "string", Format: "date-time"}
	}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return orNull(b.schemaOf(expr.X))
	case *ast.ArrayType:
		return &schema{Type: "array", Items: b.schemaOf(expr.Elt)}
	case *ast.MapType:
		return &schema{Type: "object", Values: b.schemaOf(expr.Value)}
	}
	return b.named(name)
}

// named returns a reference to a type of package api, and describes that if it is new.
func (b *builder) named(name string) *schema {
	if b.schemas[name] != nil {
		return ref(name)
	}
	spec := b.types[name]
	if spec == nil {
		b.problems = append(b.problems, fmt.Errorf("the JSON of the type %s is not known; add it to schemaOf", name))
		return &schema{}
	}
	if spec.Assign.IsValid() {
		return b.schemaOf(spec.Type)
	}
	s := &schema{}
	b.schemas[name] = s // before its fields, which may refer to it
	if _, ok := spec.Type.(*ast.StructType); ok {
		*s = b.object(name)
	} else {
		*s = *b.schemaOf(spec.Type)
	}
	s.Description = b.reword(spec.Doc.Text(), name)
	for _, c := range b.constants {
		if c.typ != nil && types.ExprString(c.typ) == name {
			s.Enum = append(s.Enum, c.value)
		}
	}
	return ref(name)
}

func (b *builder) object(name string) schema {
	s := schema{Type: "object", Properties: map[string]*schema{}}
	for _, f := range b.fields(name) {
		if s.Properties[f.key] != nil {
			b.problems = append(b.problems, fmt.Errorf("two fields of %s have the key %q", name, f.key))
		}
		property := b.property(f)
		property.Description = b.reword(f.comment, f.owner)
		s.Properties[f.key] = property
		if !f.omitted && !f.behindPointer {
			s.Required = append(s.Required, f.key)
		}
	}
	return s
}

// property describes a field. Go writes nil as null unless it omits the field, and always reads null.
func (b *builder) property(f field) *schema {
	mayBeNull := b.inRequest || !f.omitted
	expr, mayBeNil := f.typ, false
	switch typ := expr.(type) {
	case *ast.StarExpr:
		expr, mayBeNil = typ.X, true
	case *ast.ArrayType, *ast.MapType:
		mayBeNil = true
	}
	if mayBeNil && mayBeNull {
		return orNull(b.schemaOf(expr))
	}
	return b.schemaOf(expr)
}

// field is one key of a struct's JSON.
type field struct {
	name, key, comment string
	// owner is the struct that declares it, which may be an embedded one.
	owner string
	typ   ast.Expr
	// omitted says that its zero value is left out.
	omitted bool
	// behindPointer says that its owner is embedded as a pointer, and so may be absent.
	behindPointer bool
}

// fields lists the keys of a struct, with those of the structs that it embeds.
func (b *builder) fields(owner string) []field {
	if b.types[owner] == nil {
		return nil
	}
	declared, ok := b.types[owner].Type.(*ast.StructType)
	if !ok {
		return nil
	}
	var found []field
	var comments sharedComments
	for _, f := range declared.Fields.List {
		if len(f.Names) == 0 {
			found = append(found, b.embedded(f.Type)...)
		}
		var tag reflect.StructTag
		if f.Tag != nil {
			tag = reflect.StructTag(strings.Trim(f.Tag.Value, "`"))
		}
		key, options, _ := strings.Cut(tag.Get("json"), ",")
		for _, name := range f.Names {
			if name.IsExported() && key != "-" {
				found = append(found, field{
					name: name.Name, key: cmp.Or(key, name.Name), comment: comments.of(name.Name, f.Doc, f.Comment),
					owner: owner, typ: f.Type, omitted: strings.Contains(options, "omit"),
				})
			}
		}
	}
	return found
}

func (b *builder) embedded(expr ast.Expr) []field {
	name, isPointer := strings.CutPrefix(types.ExprString(expr), "*")
	found := b.fields(name)
	if len(found) == 0 {
		b.problems = append(b.problems, fmt.Errorf("the embedded type %s is no struct of package api", name))
	}
	for i := range found {
		found[i].behindPointer = found[i].behindPointer || isPointer
	}
	return found
}

// goName matches what may be a name in a comment: Paths, [ErrConflict] or [DiffRequest.Plan].
var goName = regexp.MustCompile(`\[[A-Z][\w.]*\]|\b[A-Z]\w*|\bnil\b`)

// reword spells the Go names in a comment on the type owner as they are in JSON.
func (b *builder) reword(comment, owner string) string {
	return goName.ReplaceAllStringFunc(strings.Join(strings.Fields(comment), " "), func(word string) string {
		if word == "nil" {
			return "null"
		}
		name := strings.Trim(word, "[]")
		if typ, member, ok := strings.Cut(name, "."); ok {
			return "`" + typ + "." + cmp.Or(b.keyOf(typ, member), member) + "`"
		}
		if key := b.keyOf(owner, name); key != "" && name != owner {
			return "`" + key + "`"
		}
		i := slices.IndexFunc(b.constants, func(c constant) bool { return c.name == name })
		if i >= 0 && (name != word || strings.HasPrefix(name, "Call")) {
			return "`" + b.constants[i].value + "`"
		}
		return name
	})
}

// keyOf returns the JSON key of a struct's field, or "" if it has no such field.
func (b *builder) keyOf(owner, name string) string {
	for _, f := range b.fields(owner) {
		if f.name == name {
			return f.key
		}
	}
	return ""
}
