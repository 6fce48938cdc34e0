package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"slices"
	"strconv"
	"strings"
)

// source is what the Go source says of the API.
type source struct {
	types map[string]*ast.TypeSpec
	// constants holds the constants that are strings, calls too, in the order of their declaration.
	constants []constant
	// routes maps a call's Go name to the function by which the server serves it, such as "download".
	routes map[string]string
}

type constant struct {
	name, value, comment string
	typ                  ast.Expr
}

func readSource(checkout fs.FS) (*source, error) {
	src := &source{types: map[string]*ast.TypeSpec{}, routes: map[string]string{}}
	if err := inspect(checkout, "internal/rpc/api", src.addDeclaration); err != nil {
		return nil, err
	}
	return src, inspect(checkout, "internal/rpc/server", src.addRoute)
}

// inspect visits every node of the package in dir, without its tests.
func inspect(checkout fs.FS, dir string, visit func(ast.Node) bool) error {
	entries, err := fs.ReadDir(checkout, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := dir + "/" + entry.Name()
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			continue
		}
		text, err := fs.ReadFile(checkout, path)
		if err != nil {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, text, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		ast.Inspect(file, visit)
	}
	return nil
}

func (s *source) addDeclaration(node ast.Node) bool {
	decl, ok := node.(*ast.GenDecl)
	if !ok {
		_, isFile := node.(*ast.File)
		return isFile
	}
	var comments sharedComments
	if !decl.Lparen.IsValid() {
		comments.last = decl.Doc.Text()
	}
	for _, spec := range decl.Specs {
		switch spec := spec.(type) {
		case *ast.TypeSpec:
			if spec.Doc == nil {
				spec.Doc = decl.Doc
			}
			s.types[spec.Name.Name] = spec
		case *ast.ValueSpec:
			if value, ok := stringValue(spec); ok {
				name := spec.Names[0].Name
				s.constants = append(s.constants, constant{name, value, comments.of(name, spec.Doc, spec.Comment), spec.Type})
			}
		}
	}
	return false
}

func stringValue(spec *ast.ValueSpec) (string, bool) {
	if len(spec.Values) != 1 {
		return "", false
	}
	literal, ok := spec.Values[0].(*ast.BasicLit)
	if !ok {
		return "", false
	}
	value, err := strconv.Unquote(literal.Value)
	return value, err == nil
}

// addRoute notes an expression such as plain(api.CallCreate, e.Create).
func (s *source) addRoute(node ast.Node) bool {
	call, ok := node.(*ast.CallExpr)
	if !ok || len(call.Args) != 2 {
		return true
	}
	serve, isName := call.Fun.(*ast.Ident)
	served, isSelector := call.Args[0].(*ast.SelectorExpr)
	if isName && isSelector && strings.HasPrefix(served.Sel.Name, "Call") {
		s.routes[served.Sel.Name] = serve.Name
	}
	return true
}

// sharedComments finds the comments of neighbouring declarations, where one comment
// may speak of the names that follow it too.
type sharedComments struct{ last string }

func (c *sharedComments) of(name string, above, beside *ast.CommentGroup) string {
	if above != nil {
		c.last = above.Text()
		return c.last
	}
	if beside == nil && slices.Contains(goName.FindAllString(c.last, -1), name) {
		return c.last
	}
	return beside.Text()
}
