package compat

import (
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/types/typeutil"
)

// flatten copies the module's public API into one package.
//
// apidiff looks inside only the types of the package that it compares. It knows
// any other type by its import path and name. So it would miss a field that was
// dropped from an internal type behind a public alias, and would take a move of
// that type for a break. In the copy, internal types are unexported types of the
// one package. apidiff compares those by their fields and methods, and lets them
// be renamed.
func flatten(packages []*types.Package) *types.Package {
	f := &flattener{pkg: types.NewPackage(module, "snapfs")}
	for _, pkg := range packages {
		if !isPublic(pkg) {
			continue
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				f.pkg.Scope().Insert(f.object(pkg.Scope().Lookup(name)))
			}
		}
	}
	for _, iface := range f.interfaces {
		iface.Complete()
	}
	return f.pkg
}

type flattener struct {
	pkg        *types.Package
	copies     typeutil.Map // It maps each named type to its copy.
	interfaces []*types.Interface
}

// flatName returns an object's name in the copy. The name starts with a capital,
// and so is exported, only if other modules can refer to the object.
func flatName(obj types.Object) string {
	if obj.Exported() && isPublic(obj.Pkg()) {
		return "Go " + qualifiedName(obj)
	}
	return qualifiedName(obj)
}

func (f *flattener) object(obj types.Object) types.Object {
	name, typ := flatName(obj), f.copy(obj.Type())
	switch obj := obj.(type) {
	case *types.Const:
		return types.NewConst(token.NoPos, f.pkg, name, typ, obj.Val())
	case *types.Func:
		return types.NewFunc(token.NoPos, f.pkg, name, typ.(*types.Signature))
	case *types.TypeName:
		if named, ok := typ.(*types.Named); ok && !obj.IsAlias() {
			return named.Obj()
		}
		return types.NewTypeName(token.NoPos, f.pkg, name, typ)
	default:
		return types.NewVar(token.NoPos, f.pkg, name, typ)
	}
}

func (f *flattener) copy(typ types.Type) types.Type {
	switch typ := types.Unalias(typ).(type) {
	case *types.Pointer:
		return types.NewPointer(f.copy(typ.Elem()))
	case *types.Slice:
		return types.NewSlice(f.copy(typ.Elem()))
	case *types.Array:
		return types.NewArray(f.copy(typ.Elem()), typ.Len())
	case *types.Chan:
		return types.NewChan(typ.Dir(), f.copy(typ.Elem()))
	case *types.Map:
		return types.NewMap(f.copy(typ.Key()), f.copy(typ.Elem()))
	case *types.Signature:
		return f.signature(nil, typ)
	case *types.Struct:
		return f.structure(typ)
	case *types.Interface:
		return f.iface(typ)
	case *types.Named:
		return f.named(typ)
	default:
		return typ
	}
}

// named copies one of the module's types. It also copies an instance of another
// module's generic type, such as iter.Seq[Entry], whose arguments apidiff would
// otherwise not compare.
func (f *flattener) named(typ *types.Named) types.Type {
	if !inModule(typ.Obj().Pkg()) && typ.TypeArgs().Len() == 0 {
		return typ
	}
	if known := f.copies.At(typ); known != nil {
		return known.(types.Type)
	}
	name := flatName(typ.Obj())
	if typ.TypeArgs().Len() > 0 {
		name = typ.String()
	}
	named := types.NewNamed(types.NewTypeName(token.NoPos, f.pkg, name, nil), nil, nil)
	f.copies.Set(typ, named)
	named.SetUnderlying(f.copy(typ.Underlying()))
	for method := range typ.Methods() {
		var receiver types.Type = named
		if _, ok := method.Signature().Recv().Type().(*types.Pointer); ok {
			receiver = types.NewPointer(named)
		}
		signature := f.signature(types.NewParam(token.NoPos, f.pkg, "", receiver), method.Signature())
		named.AddMethod(types.NewFunc(token.NoPos, f.pkg, method.Name(), signature))
	}
	return named
}

func (f *flattener) structure(typ *types.Struct) types.Type {
	var fields []*types.Var
	for field := range typ.Fields() {
		fields = append(fields, types.NewField(token.NoPos, f.pkg, field.Name(), f.copy(field.Type()), field.Embedded()))
	}
	return types.NewStruct(fields, nil)
}

func (f *flattener) iface(typ *types.Interface) types.Type {
	var methods []*types.Func
	for method := range typ.Methods() {
		methods = append(methods, types.NewFunc(token.NoPos, f.pkg, method.Name(), f.signature(nil, method.Signature())))
	}
	iface := types.NewInterfaceType(methods, nil)
	f.interfaces = append(f.interfaces, iface)
	return iface
}

// signature leaves out type parameters, of which the release's API has none.
func (f *flattener) signature(receiver *types.Var, typ *types.Signature) *types.Signature {
	return types.NewSignatureType(receiver, nil, nil, f.tuple(typ.Params()), f.tuple(typ.Results()), typ.Variadic())
}

func (f *flattener) tuple(typ *types.Tuple) *types.Tuple {
	vars := slices.Collect(typ.Variables())
	for i, v := range vars {
		vars[i] = types.NewParam(token.NoPos, f.pkg, v.Name(), f.copy(v.Type()))
	}
	return types.NewTuple(vars...)
}
