package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

const root = "../.."

func TestMain(m *testing.M) { clitest.Main(m) }

func read(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(root, page))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// blocks returns a page's fenced examples in one language.
func blocks(t *testing.T, page, language string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```$").FindAllStringSubmatch(read(t, page), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s example", page, language)
	}
	return found
}

// inShop returns a world that starts in the project which the examples use.
func inShop(t *testing.T) *clitest.World {
	t.Helper()
	w := clitest.New(t)
	shop := filepath.Join(w.Root, "home", "shop")
	disktest.Write(t, w.Root, "home/shop/prices.py=price = 1\n", "home/shop/test_prices.py=import prices\n")
	w.InitRepo(shop)
	return w.In(shop)
}

func TestTranscriptInTheREADME(t *testing.T) {
	t.Parallel()
	w := inShop(t)
	want := blocks(t, "README.md", "console")[0]
	script := "exec 2>&1; cd\n"
	for line := range strings.Lines(want) {
		if command, ok := strings.CutPrefix(line, "$ "); ok {
			script += "cat <<'END'\n" + line + "END\n" + command
		}
	}
	if got := strings.ReplaceAll(w.Sh(script), w.Root+"/home", "/home/you") + "\n"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestShellExamples(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "curl", "curl")
	testenv.Program(t, "python3", "python3")
	for _, page := range []string{"docs/guide.md", "docs/choosing.md", "docs/http-api.md"} {
		for i, script := range blocks(t, page, "sh") {
			t.Run(fmt.Sprint(filepath.Base(page), "#", i+1), func(t *testing.T) {
				t.Parallel()
				inShop(t).Sh(script) // fails at the first command that does
			})
		}
	}
}

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// anchors returns the names by which links reach the headings of a page.
func anchors(text string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(fenced.ReplaceAllString(text, ""), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		names = append(names, strings.ReplaceAll(words, " ", "-"))
	}
	return names
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, err := fs.Glob(os.DirFS(root), "docs/*.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, page := range pages {
		if !strings.Contains(read(t, "README.md"), "("+page+")") {
			t.Errorf("the README does not list %s", page)
		}
	}
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	for _, page := range append(pages, "README.md", "CHANGELOG.md", "CONTRIBUTING.md") {
		for _, match := range link.FindAllStringSubmatch(read(t, page), -1) {
			target, anchor := page, match[2]
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(filepath.Join(root, target)); err != nil {
				t.Errorf("%s: %v", page, err)
				continue
			}
			if anchor != "" && !slices.Contains(anchors(read(t, target)), anchor) {
				t.Errorf("%s: %s has no heading for #%s", page, target, anchor)
			}
		}
	}
}
