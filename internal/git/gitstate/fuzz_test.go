package gitstate

import (
	"slices"
	"strings"
	"testing"
)

func FuzzGitFiles(f *testing.F) {
	f.Add([]byte("ref: refs/heads/main\n"), []byte("# pack-refs\n12ab refs/heads/main\n^34\n"), []byte("00 12ab me\tWIP\n"))
	f.Fuzz(func(t *testing.T, headFile, packed, log []byte) {
		leaves := func(name string) bool {
			return !strings.HasPrefix(name, "refs/") || slices.Contains(strings.Split(name, "/"), "..")
		}
		for name := range parsePacked(packed) {
			if leaves(name) {
				t.Fatalf("let the ref %q through", name)
			}
		}
		files := map[string][]byte{"HEAD": headFile, "packed-refs": packed}
		if head, err := readHead(func(name string) ([]byte, error) { return files[name], nil }); err != nil || head.Ref != "" && leaves(head.Ref) {
			t.Fatalf("the head is %+v: %v", head, err)
		}
		if stashes, _ := MergeStashes(log, log, log); JoinLogs(log, log, log) != string(log) || len(stashes) > len(log)+1 {
			t.Fatal("a log that nobody changed has grown")
		}
	})
}
