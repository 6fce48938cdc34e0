package containers

import (
	"errors"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/container"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestBindsAreRedirected(t *testing.T) {
	f := newFixture(t, treetest.Files{"sub/a": "a"})
	paths, err := f.hostPaths(t.Context())
	disktest.Must(t, err)
	source, link := f.rec.Source(), f.link()
	above, name := filepath.Split(source)
	for path, want := range map[string][2]string{
		link:                        {link, ""},
		source + "/sub/":            {link + "/sub", ""},
		f.rec.Path() + "/missing":   {link + "/missing", ""},
		link + "/..":                {link, name},
		link + "/../" + name + "/x": {link + "/x", ""},
		link + "/../beside":         {above + "beside", ""},
		"/":                         {link, source[1:]},
		source + "-other":           {source + "-other", ""},
	} {
		if got, below, err := paths.redirect(path); err != nil || [2]string{got, below} != want {
			t.Errorf("%s: got %q below %q, %v; want %q", path, got, below, err, want)
		}
	}
}

func TestStoreAndSandboxMayLieInTheSource(t *testing.T) {
	f := newFixture(t, nil)
	source := filepath.Dir(f.rec.Dir)
	disktest.Must(t, f.rec.Update(func(st *record.State) { st.Source, st.Path = api.Text(source), api.Text(source+"/sandbox") }))
	paths, err := f.hostPaths(t.Context())
	disktest.Must(t, err)
	for _, path := range []string{f.link(), f.rec.Path(), source} {
		if got, below, err := paths.redirect(path); err != nil || got != f.link() || below != "" {
			t.Errorf("%s: got %q below %q, %v", path, got, below, err)
		}
	}
	for path, refused := range map[string]bool{f.link() + "/sub": false, source + "/sub": true, f.rec.Dir: true, f.stage(): true} {
		err := paths.refuseEscape("app", container.Mount{Source: path, Target: "/x", Writable: true})
		if errors.Is(err, api.ErrUnsupported) != refused {
			t.Errorf("%s: got %v", path, err)
		}
	}
}
