package ignore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func ignoredWithParents(r Rules, path string, isDir bool) bool {
	for i := range len(path) {
		if path[i] == '/' {
			if ignored, _ := r.Match(path[:i], true); ignored {
				return true
			}
		}
	}
	ignored, _ := r.Match(path, isDir)
	return ignored
}

func ruleFiles() []string {
	files := []string{
		"a", "a/", "/a", "a/b", "a/**", "**/b", "a/**/b", "**", "/**", "**/", "a/**/", "*/", "/*/b", "a/***/b",
		`a/**\/b`, `a\/b`, "*\n!*/\n!*.c", "\ufeffa\r\nb\r\n", "#a", `\#a`, `\!a`, "!a", "a  ", `a\ `, `a\  `, `a\`, "/", "//a",
		"[a-b]", "[!a]", "[^a]", "[]]", "[a-]", "[b-a]", `[\]]`, `[a-\]]`, "[a", "[", `[\`, "[a/]", "a[/]b", "?", "??", "???",
		"[[:nope:]]", "[[:a]", "[[:]", "[[::]]", "[[:digit:]-a]", "a**", "**.c", "a\tb",
	}
	for class := range strings.FieldsSeq("alnum alpha blank cntrl digit graph lower print punct space upper xdigit") {
		files = append(files, "[[:"+class+":]]")
	}
	parts := []string{"a", "b", "a", "/", "/", "*", "?", "/**/", ".c", "[", "]", "-", "!", `\`, " ", "\n", "\n!", "[ab]"}
	rng := rand.New(rand.NewPCG(1, 2))
	for len(files) < 600 {
		var text string
		for range 1 + rng.IntN(7) {
			text += parts[rng.IntN(len(parts))]
		}
		// Versions of git disagree about "a**/b".
		if !strings.Contains(strings.ReplaceAll(text, "/**/", "//"), "**") {
			files = append(files, text)
		}
	}
	return files
}

func TestAgreesWithGit(t *testing.T) {
	git, repo := testenv.Program(t, "git", "git"), t.TempDir()
	run := func(input string, args ...string) []byte {
		cmd := exec.CommandContext(t.Context(), git, args...)
		cmd.Dir, cmd.Stdin = repo, strings.NewReader(input)
		cmd.Env = []string{"HOME=" + repo, "GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return out
	}
	run("", "init", "-q")
	// Git takes a path that does not exist for a file.
	paths := map[string]bool{"a": true, "a/b": true}
	for _, p := range []string{
		"b", "ab", "a.c", "a/a", "a/a.c", "a/b/b", "a/b/a.c", "#a", "!a", "a ", "a  ", "]", "-", "[",
		"7", "G", "F", " ", "\t", "\v", "\x01", "~", "é", "日", "a\tb", `a\`,
	} {
		paths[p] = false
	}
	files := ruleFiles()
	var input strings.Builder
	for i, text := range files {
		dir := filepath.Join(repo, fmt.Sprint(i))
		if err := os.MkdirAll(dir+"/a/b", 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(dir+"/.gitignore", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		for p := range paths {
			fmt.Fprintf(&input, "%d/%s\x00", i, p)
		}
	}
	byGit := map[string]bool{}
	for p := range bytes.SplitSeq(run(input.String(), "check-ignore", "-z", "--stdin", "--no-index"), []byte{0}) {
		byGit[string(p)] = true
	}
	for i, text := range files {
		rules := Parse([]byte(text))
		for p, isDir := range paths {
			if got := ignoredWithParents(rules, p, isDir); got != byGit[fmt.Sprintf("%d/%s", i, p)] {
				t.Errorf("rules %q, path %q: ignored = %v, unlike git", text, p, got)
			}
		}
	}
}

func TestDecided(t *testing.T) {
	rules := Parse([]byte("*.o\n!keep.o\n"))
	for path, want := range map[string][2]bool{"x.o": {true, true}, "d/keep.o": {false, true}, "x.c": {}, "": {}} {
		if ignored, decided := rules.Match(path, false); [2]bool{ignored, decided} != want {
			t.Errorf("%q: got %v, %v; want %v", path, ignored, decided, want)
		}
	}
}

func FuzzMatch(f *testing.F) {
	f.Add(strings.Repeat("*a", 60)+"b", strings.Repeat("a", 255))
	f.Add(strings.Repeat("**/a/", 60)+"b", strings.Repeat("a/", 255)+"a")
	f.Add("![[:alpha:]-\\]]/", "d/x")
	f.Fuzz(func(t *testing.T, text, path string) {
		if ignored, decided := Parse([]byte(text)).Match(path, true); ignored && !decided {
			t.Error("ignored but not decided")
		}
	})
}

func TestGitDoesNotInheritThePassphrase(t *testing.T) {
	testenv.WithholdsPassphrase(t, "git", func() { OfUser(t.Context()) })
}
