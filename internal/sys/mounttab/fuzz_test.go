package mounttab

import (
	"slices"
	"strings"
	"testing"
)

func FuzzParse(f *testing.F) {
	f.Add("1 2 - \n\n- x", "a - b\n\\040\t")
	f.Fuzz(func(t *testing.T, table, name string) {
		if len(parse(table)) > strings.Count(table, "\n")+1 {
			t.Fatal("there are more mounts than lines")
		}
		path := "/" + name
		shown := strings.NewReplacer(" ", `\040`, "\t", `\011`, "\n", `\012`, `\`, `\134`).Replace(path)
		got := parse("7 1 0:9 " + shown + " " + shown + " rw shared:1 - fuse.snapfs source rw\n")
		if !slices.Equal(got, []Mount{{ID: "7", Device: "0:9", Root: path, Point: path, Type: Snapfs}}) {
			t.Fatalf("a mount at %#v was read as %#v", path, got)
		}
	})
}
