package textdiff

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func gitMergeFile(t *testing.T, base, ours, theirs string, flags ...string) (merged string, conflicts int) {
	t.Helper()
	cmd := exec.Command(testenv.Program(t, "git", "git"), "merge-file", "-p", "ours", "base", "theirs")
	cmd.Args = append(cmd.Args, flags...)
	cmd.Dir, cmd.Env = t.TempDir(), []string{"GIT_CONFIG_NOSYSTEM=1"}
	for name, text := range map[string]string{"base": base, "ours": ours, "theirs": theirs} {
		if err := os.WriteFile(filepath.Join(cmd.Dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	out, err := cmd.Output()
	if exit := new(exec.ExitError); err != nil && !errors.As(err, &exit) {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func mustMerge(t *testing.T, base, ours, theirs []byte, oursLabel, theirsLabel string) (merged []byte, conflicts int) {
	t.Helper()
	merged, conflicts, err := Merge(t.Context(), base, ours, theirs, oursLabel, theirsLabel)
	if err != nil {
		t.Fatal(err)
	}
	return merged, conflicts
}

func checkAgainstGit(t *testing.T, base, ours, theirs string) (conflicts int) {
	t.Helper()
	got, conflicts := mustMerge(t, []byte(base), []byte(ours), []byte(theirs), "ours", "theirs")
	if want, n := gitMergeFile(t, base, ours, theirs); string(got) != want || conflicts != n {
		t.Fatalf("base %q\nours %q\ntheirs %q\ngot %d conflicts in %q\ngit has %d in %q", base, ours, theirs, conflicts, got, n, want)
	}
	if HasMarkers(got, "ours", "theirs") != (conflicts > 0) {
		t.Fatalf("HasMarkers is wrong about %q", got)
	}
	return conflicts
}

func TestSeparatedEditsMergeAsInGit(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	for round := range 150 {
		var texts [3]string // base, ours, theirs
		for part := range 1 + rng.IntN(8) {
			was, now := strings.Join(randomLines(rng, rng.IntN(5), 4), ""), strings.Join(randomLines(rng, rng.IntN(5), 4), "")
			editor := 1 + rng.IntN(2)
			for i := range texts {
				for j := range min(part, 1) * 10 {
					texts[i] += fmt.Sprintln("gap", part, j)
				}
				if i == editor {
					texts[i] += now
				} else {
					texts[i] += was
				}
			}
		}
		for i := range texts {
			if round%3 == 0 {
				texts[i] = strings.TrimSuffix(texts[i], "\n")
			}
			if round%2 == 0 {
				texts[i] = strings.ReplaceAll(texts[i], "\n", "\r\n")
			}
		}
		if checkAgainstGit(t, texts[0], texts[1], texts[2]) != 0 {
			t.Fatalf("conflict in %q", texts)
		}
	}
}

func TestAnEditOfBothSidesLandsOnce(t *testing.T) {
	if checkAgainstGit(t, "a\nb\nc\nd\ne\n", "A\nb\nc\nc\nd\ne\n", "a\nb\nc\nc\nd\nE\n") != 0 {
		t.Error("conflict")
	}
}

func TestConflictsAsInGit(t *testing.T) {
	gap := strings.Join(numbered(9), "")
	for _, c := range [][3]string{
		{"a\nb\nc\n", "a\nx\nc\n", "a\ny\nc\n"},
		{"a\r\nb\r\n", "a\r\nx\r\n", "a\r\ny"},
		{"a\nb", "a\nx", "a\ny"},
		{"a\nb\n", "x\nb\n", "a\ny\n"},
		{"a\n" + gap + "b\n", "x\n" + gap + "x\n", "y\n" + gap + "b\n"},
		{"a\nb\nc\n", "a\nc\n", "a\ny\nc\n"},
		{"", "same\nx\nend\n", "same\ny\nend\n"},
		{"a\nb\n", "a\nb", "a\nb\nc\n"},
		{"a\n" + gap + "b\n", "x\n" + gap + "x\n", "y\n" + gap + "y\n"},
	} {
		if checkAgainstGit(t, c[0], c[1], c[2]) == 0 {
			t.Errorf("no conflict in %q", c)
		}
		want, _ := gitMergeFile(t, c[0], c[1], c[2], "--theirs")
		if got, _, err := MergeOverruling(t.Context(), []byte(c[0]), []byte(c[1]), []byte(c[2])); err != nil || string(got) != want {
			t.Errorf("overruling in %q gave %q, and git %q", c, got, want)
		}
	}
}

func TestHasMarkers(t *testing.T) {
	for text, want := range map[string]bool{
		"Title\n=======\n": false, " <<<<<<< sandbox\n": false, "<<<<<<< HEAD\n": false,
		"a\n>>>>>>> source\n": true, "<<<<<<< sandbox b\r\n": true, "<<<<<<< sandbox": true,
	} {
		if HasMarkers([]byte(text), "sandbox", "source") != want {
			t.Errorf("HasMarkers(%q) is not %v", text, want)
		}
	}
}

func FuzzMerge(f *testing.F) {
	f.Add([]byte("a\nb\nc\n"), []byte("a\nx\nc"), []byte("y\r\nb\nc\n"))
	f.Fuzz(func(t *testing.T, base, ours, theirs []byte) {
		checkedCost(t, Lines(base), Lines(ours))
		for _, other := range [][]byte{base, ours} {
			if got, n := mustMerge(t, base, ours, other, "", ""); n != 0 || !bytes.Equal(got, ours) {
				t.Fatalf("one side's edit became %q", got)
			}
		}
		one, n := mustMerge(t, base, ours, theirs, "", "")
		two, m := mustMerge(t, base, theirs, ours, "", "")
		if n != m || n == 0 && !bytes.Equal(one, two) {
			t.Fatalf("the order of the sides matters: %q and %q", one, two)
		}
	})
}
