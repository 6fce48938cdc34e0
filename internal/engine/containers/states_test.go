package containers

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/engine/enginetest"
	"github.com/snapfs-go/snapfs/internal/engine/record"
	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// twoSteps returns a container's states after a step that changed /etc/motd, and
// after another that added /etc/new.
func twoSteps(t *testing.T) (rec *record.Handle, first, second []snapshot.Container) {
	rec = enginetest.Record(t, record.Record{}, "")
	image := treetest.Build(t, rec.Trees, treetest.Files{"etc/motd": "old\n"})
	with := func(files treetest.Files) []snapshot.Container {
		return []snapshot.Container{{
			Environment: "image:x", Snapshot: "an image",
			Start: snapshot.Layer{Image: record.EmptyTree, Files: record.EmptyTree},
			Now:   snapshot.Layer{Image: image, Files: treetest.Build(t, rec.Trees, files)},
		}}
	}
	return rec, with(treetest.Files{"etc/motd": "changed\n"}), with(treetest.Files{"etc/motd": "changed\n", "etc/new": "new\n"})
}

func TestChangesAreListedByAbsolutePath(t *testing.T) {
	rec, first, second := twoSteps(t)
	for name, c := range map[string]struct {
		before      []snapshot.Container
		paths, want []string
	}{
		"since the base":          {nil, nil, []string{"/etc/motd", "/etc/new"}},
		"since a step":            {first, nil, []string{"/etc/new"}},
		"at a path inside":        {nil, []string{"/etc/motd"}, []string{"/etc/motd"}},
		"at a path of the source": {nil, []string{"etc"}, nil},
	} {
		changes, err := Changes(t.Context(), rec.Trees, c.before, second, c.paths)
		disktest.Must(t, err)
		var got []string
		for _, change := range changes {
			got = append(got, change.Path)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestPatchCommentsOutTheHeadersOfChangesInside(t *testing.T) {
	rec, _, second := twoSteps(t)
	work := treetest.Build(t, rec.Trees, treetest.Files{"a": "a\n"})
	own, err := changeset.Diff(t.Context(), rec.Trees, record.EmptyTree, work, changeset.DiffOptions{})
	disktest.Must(t, err)
	inside, err := Changes(t.Context(), rec.Trees, nil, second, nil)
	disktest.Must(t, err)
	var patch strings.Builder
	disktest.Must(t, WritePatch(t.Context(), &patch, rec.Trees, slices.Concat(own, inside), changeset.PatchOptions{}))
	applied, skipped, _ := strings.Cut(patch.String(), "# Inside containers")
	if !strings.Contains(applied, "\n+++ b/a\n") || !strings.Contains(skipped, "\n-old\n+changed\n") {
		t.Errorf("a change is missing from:\n%s", &patch)
	}
	for _, header := range []string{"diff ", "--- ", "+++ ", "@@ "} {
		if strings.Contains(skipped, "\n"+header) || strings.Count(skipped, "\n# "+header) != 2 {
			t.Errorf("%q is not a comment for both files in:\n%s", header, skipped)
		}
	}
}

func TestReadFileKnowsTheImagesSideOfAChange(t *testing.T) {
	rec, _, second := twoSteps(t)
	var text strings.Builder
	disktest.Must(t, ReadFile(&text, rec.Trees, nil, second, "/etc/motd"))
	if text.String() != "old\n" {
		t.Errorf("at the base it holds %q", &text)
	}
	if err := ReadFile(&text, rec.Trees, nil, second, "/etc/new"); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("reading a file from before it was made: %v", err)
	}
}

func TestUndoAndRestoreKeepOtherChanges(t *testing.T) {
	rec, first, second := twoSteps(t)
	argument := second[0]
	undone, err := Undone(rec.Trees, nil, first, second, func(before, after, present snapshot.Entry) (snapshot.Entry, error) {
		merged, err := rec.Merger().Undo(t.Context(), before, after, present)
		return merged.Tree, err
	})
	disktest.Must(t, err)
	restored, err := RestoredPaths(t.Context(), rec.Merger(), second, nil, []string{"etc/motd"})
	disktest.Must(t, err)
	want := treetest.Files{"etc/motd": "old\n", "etc/new": "new\n"}
	for name, state := range map[string]snapshot.Container{"undo": undone[0], "restore": restored[0]} {
		if got := treetest.Read(t, rec.Trees, state.Now.Files); !maps.Equal(got, want) || state.Snapshot != "" {
			t.Errorf("%s gives %q with the image %q", name, got, state.Snapshot)
		}
	}
	if base := Restored(second, nil); len(base) != 1 || base[0].Now != argument.Start {
		t.Errorf("a restore of the base gives %+v", base)
	}
	if second[0].Now != argument.Now {
		t.Error("the present states were changed in place")
	}
	if _, err := RestoredPaths(t.Context(), rec.Merger(), second, nil, []string{"bin/sh"}); !errors.Is(err, api.ErrNotFound) {
		t.Errorf("restoring a path that never changed: %v", err)
	}
}
