package compat

import (
	"cmp"
	"context"
	"go/constant"
	"go/types"
	"net"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

// The JSON is read from the Go types, which also shows the fields that are
// usually left out. No internal package or type is named, so they may move.
func TestJSONFields(t *testing.T) {
	t.Parallel()
	released := jsonFeatures(load(t, releaseSource(t)))
	released.mustHave(t,
		"POST /v1/commit: request.dry_run is a boolean",
		"POST /v1/commit: request.sandbox is a string",
		"POST /v1/log: result[].number is a number",
		"error.conflicts[].reason is a string",
		"the kind of error needs_force",
		"snapfs/strategy.Change.old_path is a string",
	)
	allKept(t, released, jsonFeatures(load(t, todaySource(t))))
}

// A call that is declared may still have lost its route.
func TestRoutesAreServed(t *testing.T) {
	t.Parallel()
	declared := calls(load(t, releaseSource(t)))
	w := clitest.New(t)
	w.Snapfs("ls")
	client := http.Client{Transport: &http.Transport{
		DisableKeepAlives: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", w.Store+"/daemon.sock")
		},
	}}
	// Every call is a POST, so a route that exists refuses a GET and does nothing.
	get := func(name string) int {
		response, err := client.Get("http://snapfs/v1/" + name)
		must(t, err)
		defer response.Body.Close()
		return response.StatusCode
	}
	if status := get("no-such-call"); status != http.StatusNotFound {
		t.Fatalf("an unknown route answers %d, so this test cannot tell one", status)
	}
	for name := range declared {
		if status := get(name); status != http.StatusMethodNotAllowed {
			t.Errorf("release %s serves /v1/%s, and today a GET of it answers %d, want 405", release, name, status)
		}
	}
}

// calls finds the API's calls by their form: each is a string constant whose
// type has two arguments, the request and the result.
func calls(packages []*types.Package) map[string]*types.TypeList {
	found := map[string]*types.TypeList{}
	for _, obj := range exported(packages) {
		name, ok := stringConstant(obj)
		named, isNamed := types.Unalias(obj.Type()).(*types.Named)
		if ok && isNamed && named.TypeArgs().Len() == 2 {
			found[name] = named.TypeArgs()
		}
	}
	return found
}

// jsonFeatures lists the JSON of the calls, of their errors, and of the public
// types that have JSON tags, which apidiff does not compare.
func jsonFeatures(packages []*types.Package) features {
	f := features{}
	for name, args := range calls(packages) {
		f.addType("POST /v1/"+name+": request", args.At(0), nil)
		f.addType("POST /v1/"+name+": result", args.At(1), nil)
	}
	for _, obj := range exported(packages) {
		isError := hasMethod(obj.Type(), "Error")
		if kind, ok := stringConstant(obj); ok && isError {
			f["the kind of error "+kind] = true
		}
		if _, ok := obj.(*types.TypeName); !ok || !hasJSONTags(obj.Type()) {
			continue
		}
		if isError {
			f.addType("error", obj.Type(), nil)
		}
		if isPublic(obj.Pkg()) {
			f.addType(qualifiedName(obj), obj.Type(), nil)
		}
	}
	return f
}

// addType adds what encoding/json makes of a type. The types in outer contain
// this one; a type that contains itself is described once.
func (f features) addType(path string, typ types.Type, outer []types.Type) {
	if slices.Contains(outer, typ.Underlying()) {
		return
	}
	outer = append(outer, typ.Underlying())
	if hasMethod(typ, "MarshalJSON") || hasMethod(typ, "MarshalText") {
		// Times, hashes and text of any bytes are all strings.
		f[path+" is a string"] = true
		return
	}
	switch typ := typ.Underlying().(type) {
	case *types.Pointer:
		f.addType(path, typ.Elem(), outer)
	case *types.Slice:
		f.addType(path+"[]", typ.Elem(), outer)
	case *types.Array:
		f.addType(path+"[]", typ.Elem(), outer)
	case *types.Map:
		f.addType(path+".*", typ.Elem(), outer)
	case *types.Struct:
		f[path+" is an object"] = true
		f.addFields(path, typ, outer)
	case *types.Basic:
		f[path+" is a "+jsonKind(typ)] = true
	default:
		f[path+" is any value"] = true
	}
}

func (f features) addFields(path string, typ *types.Struct, outer []types.Type) {
	for i := range typ.NumFields() {
		field := typ.Field(i)
		name, options, _ := strings.Cut(reflect.StructTag(typ.Tag(i)).Get("json"), ",")
		if name == "" && field.Embedded() {
			f.addType(path, field.Type(), outer)
			continue
		}
		if name == "-" || !field.Exported() {
			continue
		}
		fieldPath := path + "." + cmp.Or(name, field.Name())
		f.addType(fieldPath, field.Type(), outer)
		// A program may read such a field of a result without asking whether it is there.
		if !strings.Contains(options, "omit") && !strings.Contains(path, ": request") {
			f[fieldPath+" is never left out"] = true
		}
	}
}

func jsonKind(typ *types.Basic) string {
	switch {
	case typ.Info()&types.IsBoolean != 0:
		return "boolean"
	case typ.Info()&types.IsString != 0:
		return "string"
	default:
		return "number"
	}
}

func exported(packages []*types.Package) []types.Object {
	var all []types.Object
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if obj := pkg.Scope().Lookup(name); obj.Exported() {
				all = append(all, obj)
			}
		}
	}
	return all
}

func stringConstant(obj types.Object) (string, bool) {
	c, ok := obj.(*types.Const)
	if !ok || c.Val().Kind() != constant.String {
		return "", false
	}
	return constant.StringVal(c.Val()), true
}

func hasMethod(typ types.Type, name string) bool {
	obj, _, _ := types.LookupFieldOrMethod(typ, true, nil, name)
	_, ok := obj.(*types.Func)
	return ok
}

func hasJSONTags(typ types.Type) bool {
	fields, ok := typ.Underlying().(*types.Struct)
	if !ok {
		return false
	}
	for i := range fields.NumFields() {
		if reflect.StructTag(fields.Tag(i)).Get("json") != "" {
			return true
		}
	}
	return false
}
