package compat

import (
	"go/types"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/exp/apidiff"
	"golang.org/x/tools/go/packages"
)

const module = "github.com/snapfs-go/snapfs"

func TestGoAPI(t *testing.T) {
	t.Parallel()
	released := flatten(load(t, releaseSource(t)))
	today := flatten(load(t, todaySource(t)))
	if released.Scope().Len() == 0 {
		t.Fatal("nothing was found in the release, so this test checks nothing")
	}
	for _, change := range apidiff.Changes(released, today).Changes {
		if !change.Compatible {
			t.Errorf("this breaks programs written against release %s: %s", release, change.Message)
		}
	}
	t.Logf("compared %d exported names", released.Scope().Len())
}

var (
	loading sync.Mutex // It guards loaded.
	loaded  = map[string][]*types.Package{}
)

// load returns the types of every package that can be imported in a checkout,
// the internal ones too.
func load(t *testing.T, dir string) []*types.Package {
	t.Helper()
	loading.Lock()
	defer loading.Unlock()
	if loaded[dir] != nil {
		return loaded[dir]
	}
	found, err := packages.Load(&packages.Config{
		Mode:       packages.NeedName | packages.NeedFiles | packages.NeedTypes,
		Dir:        dir,
		Env:        append(os.Environ(), "CGO_ENABLED=0"),
		BuildFlags: []string{"-buildvcs=false"},
	}, "./...")
	must(t, err)
	var all []*types.Package
	for _, pkg := range found {
		if len(pkg.Errors) > 0 {
			t.Fatalf("cannot load %s: %v", pkg.PkgPath, pkg.Errors)
		}
		if pkg.Name == "main" || len(pkg.GoFiles) == 0 {
			continue
		}
		dependOn(t, filepath.Dir(pkg.GoFiles[0]))
		dependOn(t, pkg.GoFiles...)
		all = append(all, pkg.Types)
	}
	loaded[dir] = all
	return all
}

// inModule reports whether a package is one of snapfs's own.
func inModule(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path()+"/", module+"/")
}

// isPublic reports whether other modules can import one of snapfs's packages.
func isPublic(pkg *types.Package) bool {
	return !slices.Contains(strings.Split(pkg.Path(), "/"), "internal")
}

// qualifiedName returns a name such as snapfs/cas.Store.
func qualifiedName(obj types.Object) string {
	return "snapfs" + strings.TrimPrefix(obj.Pkg().Path(), module) + "." + obj.Name()
}
