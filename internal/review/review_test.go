package review

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestFilesThatCanRunCode(t *testing.T) {
	for path, want := range map[string]string{
		".git/hooks/pre-commit":        "git hook",
		".git/modules/lib/config":      "git config",
		"lib/.git":                     "git config",
		".git/hooks/pre-commit.sample": "",
		".git/refs/heads/config":       "",
		".git/index":                   "",
		"pkg/.claude/settings.json":    "agent settings",
		"a.code-workspace":             "editor settings",
		".github/workflows/ci.yml":     "CI",
		".github/CODEOWNERS":           "",
		".cargo/config.toml":           "environment",
		"src/hooks/config":             "",
	} {
		if got := riskOf(path); got != want {
			t.Errorf("%s: got %q, want %q", path, got, want)
		}
	}
	if riskOfIgnored("node_modules/x/.vscode/a", "node_modules/") != "" || riskOfIgnored(".vscode/a", ".vscode/") == "" {
		t.Error("an ignored directory must count only if it holds settings itself")
	}
}

func TestSettlingKeepsEveryOtherByte(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		newline := []string{"\n", "\r\n"}[random.IntN(2)]
		some := func(lines ...string) (text string) {
			for range random.IntN(3) {
				text += lines[random.IntN(len(lines))] + newline
			}
			return text
		}
		var file, source, want string
		var choices []settlement
		for range 1 + random.IntN(3) {
			agreed := some("a", "\xff", "=======", ">>>>>>> source", "<<<<<<< HEAD")
			ours, theirs := some("b", "", "\xfe"), some("c", "", "=======")
			side := []string{sandboxSide, sourceSide, "both", "typed"}[random.IntN(4)]
			file += agreed + "<<<<<<< sandbox " + newline + ours + "=======" + newline + theirs + ">>>>>>> source" + newline
			source += agreed + theirs
			want += agreed + map[string]string{sandboxSide: ours, sourceSide: theirs, "both": ours + theirs, "typed": "x" + newline + "y" + newline}[side]
			choices = append(choices, settlement{Side: side, Text: "x\ny"})
		}
		pieces := splitAtMarkers(file+"end", source)
		if got, err := settle(pieces, choices); got != want+"end" || err != nil {
			t.Fatalf("%q with %v: got %q, %v", file, choices, got, err)
		}
		for _, wrong := range [][]settlement{choices[1:], append(choices, choices[0]), make([]settlement, len(choices))} {
			if _, err := settle(pieces, wrong); err == nil {
				t.Fatalf("%q was settled with %v", file, wrong)
			}
		}
	}
}

func TestAnUnderlinedHeadingIsNoMarker(t *testing.T) {
	for _, sides := range [][2]string{
		{"License\n=======\nMIT\n", "Terms\n"},
		{"Terms\n", "License\n=======\nMIT\n"},
		{"License\n=======\nMIT\n", "Authors\n=======\nMIT\n"},
		{"License\n=======\n", ""},
	} {
		ours, theirs := sides[0], sides[1]
		got := splitAtMarkers("<<<<<<< sandbox\n"+ours+"=======\n"+theirs+">>>>>>> source\n", "start\n"+strings.TrimSuffix(theirs, "\n"))
		if len(got) != 1 || got[0].Text != ours || got[0].Source != theirs {
			t.Errorf("%q was read as %+v", sides, got)
		}
	}
}

func TestColoursCoverEachLineExactly(t *testing.T) {
	lines := []string{"/* 😀\r", "still */ func f() {", "", `	return "日本" + 1`}
	got, err := colours(t.Context(), coloursRequest{Name: "dir/a.go", Lines: lines})
	if err != nil || len(got) != len(lines) {
		t.Fatalf("got %v, %v", got, err)
	}
	for i, line := range lines {
		length := 0
		for j := 0; j < len(got[i]); j += 2 {
			length += got[i][j]
		}
		if length != len(utf16.Encode([]rune(line))) {
			t.Errorf("%q has the colours %v", line, got[i])
		}
	}
	if want := fmt.Sprint("[8 ", commentToken, " 1 ", plainToken, " 4 ", keywordToken); !strings.HasPrefix(fmt.Sprint(got[1]), want) {
		t.Errorf("a comment that spans lines ends with %v", got[1])
	}
}
