package changeset

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// patchDice makes random trees of all that git can express.
type patchDice struct{ *rand.Rand }

func (d patchDice) pick(items ...string) string { return items[d.IntN(len(items))] }

func (d patchDice) path() string {
	path := ""
	for range 1 + d.IntN(3) {
		path = snapshot.Join(path, d.pick("a", "b", "a", "b", "c d", " e ", "日本", "n\nl", "\xff", "-n", `q"\`, "\x1b[m", "t\tb", "r\r", "x b", "dev", "null"))
	}
	return path
}

func (d patchDice) text(lines int) string {
	var text strings.Builder
	for range lines {
		text.WriteString(d.pick("", "", "x", "}", "-- a/b", "++ b", "@@ -1 +1 @@", `\ No newline`, "diff --git a/a b/a", " \t", "\xff", "func f() {"))
		text.WriteString(d.pick("\n", "\n", "\n", "\r\n", ""))
	}
	return text.String()
}

func (d patchDice) content() string {
	switch d.IntN(10) {
	case 0:
		return ""
	case 1:
		return "-> to/" + d.path() // git cannot put a directory in place of a link that loops
	case 2:
		data := make([]byte, 1+d.IntN(1<<d.IntN(18)))
		for i := range data[1:] {
			data[i+1] = byte(d.Uint32())
		}
		return string(data)
	case 3:
		return renameText("long", 0, 600) + "\x00\n" + d.text(3)
	}
	return d.text(d.IntN(60))
}

// put adds a file in place of all that is in its way.
func (d patchDice) put(files treetest.Files, path, content string) {
	maps.DeleteFunc(files, func(key, _ string) bool {
		key = strings.TrimSuffix(key, "*")
		return snapshot.Within(key, path) || snapshot.Within(path, key)
	})
	if d.IntN(4) == 0 && !strings.HasPrefix(content, "-> ") {
		path += "*"
	}
	files[path] = content
}

func (d patchDice) mutate(files treetest.Files) {
	keys := slices.Sorted(maps.Keys(files))
	if len(keys) == 0 || d.IntN(3) == 0 {
		d.put(files, d.path(), d.content())
		return
	}
	key := d.pick(keys...)
	path, content := strings.TrimSuffix(key, "*"), files[key]
	delete(files, key)
	if d.IntN(2) == 0 && !strings.HasPrefix(content, "-> ") {
		for range 1 + d.IntN(3) {
			at := d.IntN(len(content) + 1)
			content = content[:at] + d.text(d.IntN(3)) + content[min(at+d.IntN(9), len(content)):]
		}
	}
	switch d.IntN(6) {
	case 0:
	case 1:
		d.put(files, path, d.content())
	case 2, 3:
		d.put(files, d.path(), content)
	default:
		d.put(files, path, content)
	}
}

func TestGitAppliesEveryPatch(t *testing.T) {
	rounds := uint64(60)
	if os.Getenv("SNAPFS_LONG_TESTS") != "" {
		rounds = 1500
	}
	trees := newDiffRig(t).trees
	for seed := range rounds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := &diffRig{T: t, trees: trees}
			d, from := patchDice{rand.New(rand.NewPCG(seed, 0))}, treetest.Files{}
			for range 30 {
				d.mutate(from)
			}
			to := maps.Clone(from)
			for range 20 {
				d.mutate(to)
			}
			a, b := r.build(from), r.build(to)
			patch, left := r.patch(a, b, PatchOptions{})
			dir := treetest.WriteDir(t, t.TempDir(), treetest.Files{"patch": patch, "work/": ""})
			work := treetest.WriteDir(t, filepath.Join(dir, "work"), from)
			treetest.Git(t, work, "apply", "--whitespace=nowarn", "../patch")
			if got := treetest.Read(t, r.trees, treetest.Import(t, r.trees, work)); !maps.Equal(got, to) || left != nil {
				t.Fatalf("still to do: %q; unexpressed: %q", diffSummary(r.diff(r.build(got), b, DiffOptions{})), left)
			}
		})
	}
}
