package changeset

import (
	"fmt"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestCountLines(t *testing.T) {
	type files = treetest.Files
	r := newDiffRig(t)
	for i, c := range []struct {
		from, to files
		want     string
	}{
		{files{"f": "a\nb\nc\n"}, files{"f": "a\nx\ny\nc"}, "+3 -2 false"},
		{nil, files{"f": "a\nb\n"}, "+2 -0 false"},
		{files{"f": "a"}, files{"f": "-> a"}, "+1 -1 false"},
		{files{"f": "a\n"}, files{"f/": ""}, "+0 -1 false"},
		{files{"f": "\x00"}, files{"g": "\x00"}, "+0 -0 false"},
		{files{"f": "a\n"}, files{"f": "\x00"}, "+0 -0 true"},
		{nil, files{"f": strings.Repeat("\n", maxDiffLines+1)}, "+0 -0 true"},
	} {
		added, deleted, binary, err := CountLines(t.Context(), r.trees, r.diff(r.build(c.from), r.build(c.to), DiffOptions{})[0])
		if got := fmt.Sprintf("+%d -%d %v", added, deleted, binary); err != nil || got != c.want {
			t.Errorf("case %d: got %s, %v, want %s", i, got, err, c.want)
		}
	}
}
