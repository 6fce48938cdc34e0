package ignore

import (
	"fmt"
	"strings"
	"testing"
)

// manyPatterns returns n patterns of several shapes, and paths that few of them match.
func manyPatterns(n int) (text []byte, paths []string) {
	shapes := []string{"name%d", "*.ext%d", "/build/out%d/", "gen%d_*", "**/cache%d/*.o", "*part%d*", "!keep%d.[ch]"}
	for i := range n {
		text = fmt.Appendf(text, shapes[i%len(shapes)]+"\n", i)
	}
	for i := range 1000 {
		paths = append(paths, fmt.Sprintf("src/dir%d/file%d.go", i%30, i))
	}
	return text, paths
}

func BenchmarkManyPatterns(b *testing.B) {
	for _, n := range []int{10_000, 100_000} {
		text, paths := manyPatterns(n)
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rules := Parse(text)
				for _, path := range paths {
					rules.Match(path, false)
				}
			}
		})
	}
}

func TestPatternsTakeLittleMemory(t *testing.T) {
	const n = 10_000
	text, _ := manyPatterns(n)
	if allocs := testing.AllocsPerRun(1, func() { Parse(text) }); allocs > 5*n {
		t.Errorf("%d patterns took %v allocations", n, allocs)
	}
}

func TestFewOfManyPatternsAreTried(t *testing.T) {
	text, paths := manyPatterns(100_000)
	rules, tried := Parse(text), 0
	for _, path := range paths {
		for candidates := range rules.index.candidates(path) {
			tried += len(candidates)
		}
	}
	if rules.index == nil || tried > 100*len(paths) {
		t.Errorf("%d patterns were tried on %d paths", tried, len(paths))
	}
}

func TestIndexChangesNoAnswer(t *testing.T) {
	files := append(ruleFiles(), "abcdefgh*", "*cdefgh.c\n!abcdefgh.c", "**/abcdefgh/a?c")
	paths := []string{"a", "b", "ab", "a.c", "a/a", "a/b", "a/a.c", "a/b/b", "a/b/a.c", "!a", "a ", "]", "-", "abcdefgh.c", "b/abcdefgh/a.c"}
	for i := range files {
		for _, text := range []string{files[i], strings.Join(files[i:min(i+20, len(files))], "\n")} {
			plain := Parse([]byte(text))
			indexed := Rules{rules: plain.rules, index: newIndex(plain.rules)}
			for _, path := range paths {
				name := path[strings.LastIndexByte(path, '/')+1:]
				for _, isDir := range []bool{false, true} {
					if got, want := indexed.lastMatch(path, name, isDir), plain.lastMatch(path, name, isDir); got != want {
						t.Fatalf("rules %q, path %q: rule %d decides, want %d", text, path, got, want)
					}
				}
			}
		}
	}
}
