package compat

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"

	"golang.org/x/exp/apidiff"
)

func TestFlattenSeesThroughAliases(t *testing.T) {
	t.Parallel()
	const before = `type T struct{ A int; Inner *U }; type U struct{ B string }; func (T) M() {}`
	cases := []struct{ name, path, source, want string }{
		{"a move", "internal/rpc/api", before, ""},
		{"a renamed inner type", "internal/api", strings.ReplaceAll(before, "U", "V"), ""},
		{"a new field", "internal/api", strings.Replace(before, "A int", "A, C int", 1), ""},
		{"a new generic type", "internal/api", before + `; type G[E any] struct{ Next *G[E] }; func (T) N(G[U]) {}`, ""},
		{"a dropped field", "internal/api", strings.Replace(before, "A int;", "", 1), "T.A: removed"},
		{"a move that drops an inner field", "internal/rpc/api", strings.Replace(before, "B string", "", 1), "U.B: removed"},
		{"a field of another type", "internal/api", strings.Replace(before, "A int", "A int64", 1), "T.A: changed"},
		{"a dropped method", "internal/api", strings.Replace(before, "M()", "m()", 1), "T.M: removed"},
	}
	for _, c := range cases {
		var breaks string
		for _, change := range apidiff.Changes(aliasOf(t, "internal/api", before), aliasOf(t, c.path, c.source)).Changes {
			if !change.Compatible {
				breaks += change.Message + "\n"
			}
		}
		if (breaks == "") != (c.want == "") || !strings.Contains(breaks, c.want) {
			t.Errorf("%s: the breaks are %q, want %q", c.name, breaks, c.want)
		}
	}
}

// aliasOf flattens a module whose API is one alias, of the type T in source.
func aliasOf(t *testing.T, path, source string) *types.Package {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "api.go", "package api; "+source, 0)
	must(t, err)
	internal, err := new(types.Config).Check(module+"/"+path, files, []*ast.File{file}, nil)
	must(t, err)
	public := types.NewPackage(module, "snapfs")
	public.Scope().Insert(types.NewTypeName(token.NoPos, public, "Alias", internal.Scope().Lookup("T").Type()))
	return flatten([]*types.Package{public, internal})
}
