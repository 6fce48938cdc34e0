package gitattr

import (
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func TestAttributesAreGits(t *testing.T) {
	const top = "[attr]list merge=union text\n# f -merge\n* text=auto\n*.png binary\n*.txt list\nb.txt -list\n" +
		"\"a b\" merge=x\nd/ -merge\n!f -merge\n/d/**/g  -merge\teol=crlf\r\nh binary merge\n"
	const inner, info = "[attr]binary merge=no\n*.txt !merge\n/f merge=inner\n", "d/e/f merge=info\n"
	dir := t.TempDir()
	treetest.Git(t, dir, "init", "-q")
	treetest.WriteDir(t, dir, treetest.Files{".gitattributes": top, "d/.gitattributes": inner, ".git/info/attributes": info})
	words := map[string]string{Set: "set", Unset: "unset", "": "unspecified"}
	for _, path := range []string{"f", "h", "a b", "a.png", "a.txt", "b.txt", "d/f", "d/a.txt", "d/a.png", "d/e/f", "d/e/g"} {
		files := []File{Parse("", []byte(top))}
		if strings.HasPrefix(path, "d/") {
			files = append(files, Parse("d", []byte(inner)))
		}
		values := Of(path, append(files, Parse("", []byte(info))))
		fields := strings.Split(treetest.Git(t, dir, "check-attr", "-z", "merge", "text", "eol", "--", path), "\x00")
		for i := range 3 {
			name, want := fields[3*i+1], fields[3*i+2]
			if got := values[name]; got != want && words[got] != want {
				t.Errorf("%s of %s is %q, but git says %q", name, path, got, want)
			}
		}
	}
}
