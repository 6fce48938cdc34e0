package dirwrite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestOutsideIsUntouched(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		outside := f.dir("f=theirs", "dep=old", "tool=x", "attr=y")
		dir := f.dir("l->"+outside, "m->"+outside+"/f", "gone->"+outside)
		for _, name := range []string{"/dep", "/tool", "/attr"} {
			disktest.Must(t, os.Link(outside+name, dir+name))
		}
		old := f.list(outside, disktest.Times)
		after := []string{"l/f=mine", "m=mine", "dep=new", "tool=x", "tool:755", "attr=y", "attr@k:v"}
		f.apply(f.plan(dir, f.dir(after...)))
		f.holds(dir, after...)
		f.expect(outside, disktest.Times, old)
	})
}

func TestMovedSource(t *testing.T) {
	before := []string{"a=old", "d/f=old", "doomed=old", "l->old", "mode=old", "p/", "tofile/f=old", "x/", "x@k:1"}
	after := []string{"a=new", "d/f=new", "l->new", "mode=old", "mode:700", "added=new", "p/", "p:700", "tofile=new", "x/", "x@k:2"}
	for name, c := range map[string]struct{ path, clear, edit string }{
		"same size":        {"d/f", "", "d/f=own"},
		"removed":          {"d/f", "d/f", "other="},
		"chmod":            {"d/f", "", "d/f:600"},
		"xattr":            {"d/f", "", "d/f@k:v"},
		"to be removed":    {"doomed", "", "doomed=own"},
		"name taken":       {"added", "", "added=own"},
		"symlink":          {"l", "l", "l->own"},
		"linked":           {"mode", "", "twin<-mode"},
		"parent a symlink": {"d", "d", "d->../outside"},
		"new in directory": {"tofile", "", "tofile/mine="},
		"directory xattr":  {"x", "", "x@k:3"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			disktest.Write(t, f.top, "outside/f=old")
			dir, want := f.dir(before...), f.dir(before...)
			edit := func(dir string) {
				if c.clear != "" {
					disktest.Must(t, os.RemoveAll(dir+"/"+c.clear))
				}
				disktest.Write(t, dir, c.edit)
			}
			edit(want)
			// At the first step, when all is staged.
			_, err := Apply(t.Context(), f.trees, f.plan(dir, f.dir(after...)), once("chmod", "p", func() { edit(dir) }))
			if named, ok := errors.AsType[*fs.PathError](err); !ok || !snapshot.Within(named.Path, c.path) || !errors.Is(err, ErrMoved) || errors.Is(err, ErrIncomplete) {
				t.Fatal(err)
			}
			f.expect(dir, disktest.Links, f.list(want, disktest.Links))
			if list := f.list(f.top+"/outside", 0); len(list) != 2 || !strings.Contains(list["f"], "old") {
				t.Error(list)
			}
		})
	}
}

func TestRollbackSparesAnEditOfWhatLanded(t *testing.T) {
	for _, edit := range []string{"a=own", "b/mine=own"} {
		f := newFixture(t)
		plan := f.plan(f.dir("a=old", "y=old", "z=old"), f.dir("a=new", "b/f=new", "y=new", "z=new"))
		_, err := Apply(t.Context(), f.trees, plan, once("swap", "y", func() { disktest.Write(t, plan.Dir, edit, "z=own") }))
		if !errors.Is(err, ErrIncomplete) {
			t.Fatal(err)
		}
		_, err = Resume(t.Context(), f.trees, plan, ApplyOptions{})
		disktest.Must(t, err)
		f.holds(plan.Dir, "a=new", "b/f=new", "y=new", "z=own", edit)
	}
}

func TestUnwritableDirectory(t *testing.T) {
	disktest.AsUser(t)
	f := newFixture(t)
	before := []string{"old=1", "d/a=2", "d/empty/", "d:555"}
	for _, after := range [][]string{{"d/a=2", "d/b=n", "d/empty/"}, {"d/empty/"}, {"d/a=2"}} {
		dir := f.dir(before...)
		_, err := Apply(t.Context(), f.trees, f.plan(dir, f.dir(append(after, "d:555")...)), ApplyOptions{})
		if !errors.Is(err, fs.ErrPermission) || errors.Is(err, ErrIncomplete) {
			t.Fatal(err)
		}
		f.holds(dir, before...)
		disktest.Write(t, dir, "d:755")
		f.apply(f.plan(dir, f.dir(after...)))
		f.holds(dir, after...)
	}
}

func TestModesThatShutUsOut(t *testing.T) {
	disktest.AsUser(t)
	quick(t)
	f := newFixture(t)
	after := []string{"file=new", "mode=same", "old/f=new", "new/d/f=x", "twin<-new/d/f"}
	model := f.dir(after...)
	for at, more := int64(1), true; more; at++ {
		plan := f.plan(f.dir("file=old", "mode=same", "old/f=old"), model)
		shut := []string{"file", "mode", "old", "new", "new/d"}
		for _, path := range shut {
			plan.To = f.with(plan.To, path, func(e *snapshot.Entry) { e.Perm = 0 })
		}
		more = f.crashThrough(plan, at, false)
		for _, path := range shut {
			if mode := f.stat(plan.Dir + "/" + path).Mode; mode&0o777 != 0 {
				t.Fatalf("crash at %d: %s has mode %o", at, path, mode)
			}
			disktest.Must(t, os.Chmod(plan.Dir+"/"+path, os.FileMode(f.stat(model+"/"+path).Mode&0o777)))
		}
		f.holds(plan.Dir, after...)
	}
}

func TestOpaqueAndSpecialAreLeft(t *testing.T) {
	f := newFixture(t)
	dir := f.dir("d/opaque=1", "d/f=2", "d:555", "opaque=3", "hidden=4", "late/f=5", "gone/f=6", "gone2=7")
	plan := f.plan(dir, f.dir("new/opaque=", "other="))
	for path, kind := range map[string]snapshot.Type{
		"hidden": snapshot.TypeOpaque, "opaque": snapshot.TypeFile, "socket": snapshot.TypeSocket, "new/device": snapshot.TypeChar,
	} {
		plan.To = f.with(plan.To, path, func(e *snapshot.Entry) { e.Type = kind })
	}
	disktest.Must(t, errors.Join(os.RemoveAll(dir+"/gone"), os.Remove(dir+"/gone2")))
	disktest.Write(t, dir, "late/mine=")
	if applied := f.apply(plan); paths(applied.Kept) != "d late" || paths(applied.Skipped) != "new/device opaque socket" {
		t.Errorf("got %+v", applied)
	}
	f.holds(dir, "d/opaque=1", "d:555", "opaque=3", "hidden=4", "late/mine=", "new/", "other=")
}

func TestDamagedStoreChangesNothing(t *testing.T) {
	f := newFixture(t)
	before := []string{"a=old", "gone=1", "d/f=old"}
	for _, path := range []string{"z", "d", "new", "new/f"} {
		plan := f.plan(f.dir(before...), f.dir("a=new", "d/f=new", "new/f=x", "z=new"))
		plan.To = f.with(plan.To, path, func(e *snapshot.Entry) { e.Content = cas.Hash{1} })
		_, err := Apply(t.Context(), f.trees, plan, once("move", "gone", func() { t.Error("it began to publish") }))
		if !errors.Is(err, cas.ErrNotFound) {
			t.Errorf("%s: %v", path, err)
		}
		f.holds(plan.Dir, before...)
	}
}

func TestOnlyDifferencesAreWritten(t *testing.T) {
	f := newFixture(t)
	dir := f.dir("same=1", "mode=2", "edit=3", "f=4")
	model := f.dir("same=1", "mode=2", "mode:600", "edit=new", "f=4", "d/g<-f")
	for _, path := range []string{dir + "/f", model + "/f", model + "/same", model + "/edit"} {
		disktest.Must(t, unix.UtimesNano(path, []unix.Timespec{{}, {Sec: 1000, Nsec: 7}}))
	}
	same, mode := f.stat(dir+"/same"), f.stat(dir+"/mode")
	plan := f.plan(dir, model)
	f.apply(plan)
	f.expect(dir, disktest.Links, f.list(model, disktest.Links))
	if now := f.stat(dir + "/same"); now.Ctim != same.Ctim || f.stat(dir+"/mode").Ino != mode.Ino || f.stat(dir+"/edit").Mtim.Nsec != 7 {
		t.Error("wrote too much, or with the wrong time")
	}
	plan.From, plan.Exact = f.tree(dir), true
	f.apply(plan)
	if f.expect(dir, disktest.Times, f.list(model, disktest.Times)); f.stat(dir+"/same").Ino != same.Ino {
		t.Error("replaced a file for its time alone")
	}
}

func TestOddNamesAndHoles(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		var before, after []string
		for _, name := range disktest.OddNames() {
			before = append(before, name+"=old", "old/"+name+"/f=")
			after = append(after, name+"=new", "new/"+name+"/f=")
		}
		dir, model := f.dir(append(before, "s=x")...), f.dir(append(after, "s=y")...)
		disktest.Must(t, errors.Join(os.Truncate(dir+"/s", 50<<30), os.Truncate(model+"/s", 100<<30)))
		f.apply(f.plan(dir, model))
		if st := f.stat(dir + "/s"); st.Size != 100<<30 || st.Blocks > 1000 {
			t.Fatalf("%d bytes in %d blocks", st.Size, st.Blocks)
		}
		disktest.Must(t, os.Truncate(dir+"/s", 1))
		f.holds(dir, append(after, "s=y")...)
	})
}

func TestOwners(t *testing.T) {
	disktest.EachUser(t, func(t *testing.T) {
		f := newFixture(t)
		plan := f.plan(f.dir(), f.dir("f=1", "f:4755", "l->f", "d/"))
		want := uint32(os.Geteuid())
		if want == 0 {
			want = 1234
		}
		for _, path := range []string{"f", "l", "d"} {
			plan.To = f.with(plan.To, path, func(e *snapshot.Entry) { e.UID, e.GID = 1234, 1234 })
		}
		f.apply(plan)
		for _, path := range []string{"/f", "/l", "/d"} {
			if uid := f.stat(plan.Dir + path).Uid; uid != want {
				t.Errorf("%s belongs to %d", path, uid)
			}
		}
		f.holds(plan.Dir, "f=1", "f:4755", "l->f", "d/")
	})
}

func TestLesserFilesystemsAreReported(t *testing.T) {
	f := newFixture(t)
	plan := f.plan(f.dir(), f.dir("attr=1", "attr@k:v", "a=2", "b<-a", "pipe|", "suid=", "suid:4755"))
	applied, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, path string) error {
		if op == "set attribute" || op == "link" || op == "mknod" || op == "chown" && path == "suid" || op == "sync" && path == "" {
			return unix.ENOTSUP
		}
		return nil
	}})
	got, mode := paths(applied.Skipped), "suid:4755"
	if os.Geteuid() == 0 {
		got, mode = strings.Replace(got, "pipe suid", "pipe", 1), "suid:755"
	}
	if err != nil || got != "attr b pipe" && got != "a attr pipe" {
		t.Fatal(applied, err)
	}
	f.holds(plan.Dir, "attr=1", "a=2", "b=2", "suid=", mode)
}

func TestBadPlans(t *testing.T) {
	f := newFixture(t)
	good := f.plan(f.dir(), f.dir("f="))
	for want, spoil := range map[error]func(*Plan){
		snapshot.ErrInvalid: func(p *Plan) { p.ID = "../x" },
		fs.ErrNotExist:      func(p *Plan) { p.Dir += "/none" },
	} {
		plan := good
		spoil(&plan)
		if _, err := Apply(t.Context(), f.trees, plan, ApplyOptions{}); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func manyFiles(n int, text string) (things []string) {
	for i := range n {
		things = append(things, fmt.Sprintf("d%d/f%d=%s%d", i/10, i, text, i))
	}
	return things
}

func TestManyFilesTakeFewSyncs(t *testing.T) {
	f := newFixture(t)
	after := manyFiles(700, "new")
	plan := f.plan(f.dir(manyFiles(700, "old")...), f.dir(after...))
	var syncs atomic.Int64
	_, err := Apply(t.Context(), f.trees, plan, ApplyOptions{Before: func(op, _ string) error {
		if strings.HasPrefix(op, "sync") {
			syncs.Add(1)
		}
		return nil
	}})
	if err != nil || canSyncFS && syncs.Load() != 3 {
		t.Errorf("%d syncs, error %v", syncs.Load(), err)
	}
	f.holds(plan.Dir, after...)
}

func BenchmarkApply(b *testing.B) {
	for _, n := range []int{10, 30000} {
		b.Run(fmt.Sprint("replace-", n), func(b *testing.B) {
			f := newFixture(b)
			dir := f.dir(manyFiles(n, "old")...)
			to := f.tree(f.dir(manyFiles(n, "new")...))
			for b.Loop() {
				b.StopTimer()
				plan := Plan{ID: "bench", Dir: dir, From: f.tree(dir), To: to, Imported: later()}
				b.StartTimer()
				f.apply(plan)
				to = plan.From
			}
		})
	}
}
