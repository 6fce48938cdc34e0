package reftable

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
)

func readRepo(t *testing.T, dir string) (*Stack, map[string]string) {
	t.Helper()
	s, err := Read(func(path string) ([]byte, error) { return os.ReadFile(filepath.Join(dir, ".git", path)) })
	disktest.Must(t, err)
	logs, err := s.Logs()
	disktest.Must(t, err)
	return s, logs
}

func TestGitReadsWhatIsAddedToItsTables(t *testing.T) {
	t.Setenv("PATH", testenv.CurrentGit(t)+":"+os.Getenv("PATH"))
	for _, hash := range []string{"sha1", "sha256"} {
		dir := t.TempDir()
		git := func(args ...string) string { return strings.TrimSpace(treetest.Git(t, dir, args...)) }
		git("init", "-q", "-b", "main", "--ref-format=reftable", "--object-format="+hash)
		git("config", "maintenance.auto", "false")
		git("commit", "-q", "--allow-empty", "-m", "one")
		git("commit", "-q", "--allow-empty", "-m", "two")
		git("tag", "-am", "tag", "old")
		s, logs := readRepo(t, dir)

		// These are enough for git to write many blocks, and indexes of them.
		refs := maps.Clone(s.Refs)
		for i := range 1000 {
			name := fmt.Sprint("refs/heads/b", i)
			refs[name], logs[name] = refs["refs/heads/main"], logs["HEAD"]
		}
		refs["refs/tags/new"], refs["refs/heads/alias"] = refs["refs/tags/old"], "ref: refs/heads/main"
		delete(refs, "refs/tags/old")
		_, logs["HEAD"], _ = strings.Cut(logs["HEAD"], "\n")
		for _, change := range []string{"refs and logs", "logs alone"} {
			files, err := s.Add(refs, logs)
			disktest.Must(t, err)
			treetest.WriteDir(t, filepath.Join(dir, ".git"), files)
			got := fmt.Sprint(len(strings.Fields(git("for-each-ref", "--format=x"))), " ", git("log", "-g", "--format=%gs", "HEAD"), " ",
				len(strings.Fields(git("show-ref", "-d", "--tags"))), " ", git("rev-list", "-g", "--count", "b999"), git("fsck"))
			if want := "1003 commit: two 4 2"; got != want {
				t.Errorf("%s, %s: git sees %q, want %q", hash, change, got, want)
			}
			for _, command := range []string{"version", "pack-refs"} {
				git(command)
				var now map[string]string
				if s, now = readRepo(t, dir); !maps.Equal(s.Refs, refs) || !maps.Equal(now, logs) {
					t.Fatalf("%s, %s: after git %s, other refs or logs are read than were written", hash, change, command)
				}
			}
			delete(logs, "refs/heads/b0")
		}
		if files, err := s.Add(refs, nil); err != nil || len(files) > 0 {
			t.Errorf("no change gave %d files, %v", len(files), err)
		}
	}
}

func FuzzTable(f *testing.F) {
	id := strings.Repeat("1", 40)
	header := append([]byte("REFT\x01"), make([]byte, headerSize-5)...)
	empty := &Stack{tables: []table{{header: header, idSize: 20}}}
	files, err := empty.Add(map[string]string{"HEAD": id}, map[string]string{"HEAD": id + " " + id + " me <a> 1 -0130\tx\n"})
	disktest.Must(f, err)
	data := files[Dir+"/"+strings.TrimSpace(files[List])]
	for i := range len(data) {
		f.Add([]byte(data[:i] + "\xff" + data[i+1:]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := Read(func(path string) ([]byte, error) {
			return map[string][]byte{List: []byte("t\n"), Dir + "/t": data}[path], nil
		})
		if err == nil {
			_, err = s.Logs()
		}
		if err != nil && !errors.Is(err, ErrUnreadable) {
			t.Fatal(err)
		}
	})
}
