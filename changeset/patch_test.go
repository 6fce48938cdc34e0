package changeset

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func (r *diffRig) patch(from, to snapshot.Entry, opts PatchOptions) (patch string, unexpressed []string) {
	r.Helper()
	var out strings.Builder
	opts.Unexpressed = func(c Change, why string) { unexpressed = append(unexpressed, c.Path+": "+why) }
	if err := WritePatch(r.Context(), &out, r.trees, r.diff(from, to, DiffOptions{}), opts); err != nil {
		r.Fatal(err)
	}
	return out.String(), unexpressed
}

func TestPatchReadsAsGitsOwn(t *testing.T) {
	r := newDiffRig(t)
	text := renameText("x", 0, 30)
	states := []treetest.Files{
		{"edit": text, "gone": "1\n", "kind": "2\n", "mode": "3\n", "old": "4\n", "both": "5", "void": ""},
		{"edit": strings.Replace(text, "0015", "", 1), "kind": "-> t", "mode*": "3\n", "new": "4\n", "both*": "6", "a b": "7\r\n", "q\"\t\xff": "8\n", "日本": "9\n"},
	}
	gitDir := t.TempDir()
	treetest.Git(t, gitDir, "init", "--bare", "--template=")
	args := []string{"-c", "core.quotePath=false", "diff", "-M"}
	for _, files := range states {
		treetest.Git(t, treetest.WriteDir(t, t.TempDir(), files), "--git-dir", gitDir, "--work-tree", ".", "add", "-A")
		args = append(args, strings.TrimSpace(treetest.Git(t, gitDir, "write-tree")))
	}
	want := strings.ReplaceAll(treetest.Git(t, gitDir, args...), "\xff", `\377`)
	if got, left := r.patch(r.build(states[0]), r.build(states[1]), PatchOptions{}); got != want || left != nil {
		t.Errorf("got\n%s\nwant\n%s\nunexpressed: %q", got, want, left)
	}
}

func TestPatchForPeople(t *testing.T) {
	r := newDiffRig(t)
	got, left := r.patch(r.build(treetest.Files{"bin": "\x00"}), r.build(treetest.Files{"bin": "\x00\x01", ".git/config": "x\n"}), PatchOptions{ForPeople: true})
	if !strings.Contains(got, "+++ b/.git/config\n") || !strings.HasSuffix(got, "\nBinary files a/bin and b/bin differ (1 -> 2 bytes)\n") || left != nil {
		t.Errorf("got\n%s%q", got, left)
	}
}

func TestPatchNamesWhatItLeavesOut(t *testing.T) {
	r := newDiffRig(t)
	from := r.build(treetest.Files{"attr": "1", "gone/": "", "private": "2", "d/f": "3", "to-dir": "4"})
	from = r.typed(r.typed(from, "dev", snapshot.TypeChar), "sock", snapshot.TypeSocket)
	to := r.build(treetest.Files{"attr": "1", "new/": "", "private": "2", "d/f": "3", "to-dir/": "", "key": "5", ".git/config": "6", "GIT~1/x": "7", ".gitmodules": "-> x"})
	to = r.with(to, "attr", func(e *snapshot.Entry) { e.Xattrs = e.Xattrs.With("user.k", "v") })
	for _, path := range []string{"private", "d", "key"} {
		to = r.with(to, path, func(e *snapshot.Entry) { e.Perm &= 0o700 })
	}
	to = r.typed(r.typed(to, "pipe", snapshot.TypeFIFO), "dev", snapshot.TypeBlock)
	patch, got := r.patch(from, to, PatchOptions{})
	const reserved = ": path that git keeps for itself"
	want := []string{
		".git/config" + reserved, ".gitmodules" + reserved, "GIT~1/x" + reserved, "attr: extended attributes", "d: mode 0700", "dev: device",
		"gone: empty directory", "key: mode 0600", "new: empty directory", "pipe: FIFO", "private: mode 0600", "sock: socket", "to-dir: empty directory",
	}
	if !slices.Equal(got, want) || strings.Count(patch, "diff --git") != 2 {
		t.Errorf("got  %q\nwant %q\n%s", got, want, patch)
	}
}

func TestPatchReadsNothingOfHugeFiles(t *testing.T) {
	r := newDiffRig(t)
	from := r.with(r.build(treetest.Files{"a": "x"}), "a", func(e *snapshot.Entry) {
		var err error
		if *e, err = r.trees.EditFile(*e, 100<<30, nil); err != nil {
			t.Fatal(err)
		}
	})
	r.cold()
	patch, left := r.patch(r.build(nil), from, PatchOptions{})
	if !strings.HasSuffix(patch, "\nBinary files /dev/null and b/a differ\n") || len(left) != 1 {
		t.Errorf("got\n%s%q", patch, left)
	}
	patch, left = r.patch(from, r.with(from, "a", func(e *snapshot.Entry) { e.Perm = 0o755 }), PatchOptions{})
	if !strings.HasSuffix(patch, "\nnew mode 100755\n") || left != nil || r.reads > 1 {
		t.Errorf("after %d reads, got\n%s%q", r.reads, patch, left)
	}
}

func TestPatchStopsWhenTheReaderLeaves(t *testing.T) {
	r := newDiffRig(t)
	reader, writer := io.Pipe()
	reader.Close()
	for _, content := range []string{"short", renameText("x", 0, 1000), "\x00" + renameText("x", 0, 5000)} {
		changes := r.diff(r.build(nil), r.build(treetest.Files{"f": content}), DiffOptions{})
		if err := WritePatch(t.Context(), writer, r.trees, changes, PatchOptions{}); !errors.Is(err, io.ErrClosedPipe) {
			t.Errorf("%d bytes: %v", len(content), err)
		}
	}
}
