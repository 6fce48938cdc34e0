package procs

import (
	"bufio"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// TestMain doubles as a process that maps a file and waits.
func TestMain(m *testing.M) {
	if path := os.Getenv("MAP_FILE"); path != "" {
		fd, _ := syscall.Open(path, syscall.O_RDWR, 0)
		if _, err := syscall.Mmap(fd, 0, 1, syscall.PROT_WRITE, syscall.MAP_SHARED); err != nil {
			panic(err)
		}
		_ = syscall.Close(fd)
		_, _ = os.Stdout.WriteString("mapped\n")
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	os.Exit(m.Run())
}

func TestFilesSeenAtAnotherPath(t *testing.T) {
	unshare := testenv.Program(t, "unshare", "util-linux")
	box, source := t.TempDir()+"/a box", t.TempDir()
	must(t, os.Mkdir(box, 0o755))
	for _, name := range []string{"read", "a db"} {
		must(t, os.WriteFile(box+"/"+name, []byte("x"), 0o644))
	}
	// Descriptor 3 is a file of the real source, which the bind then covers.
	cmd := exec.Command("sh", "-c", `exec 3>"$2/real"; exec "$0" -Urm sh -ec '
		mount --bind "$1" "$2"; cd "$2"; exec 4>log 5>gone 6<read; rm gone; MAP_FILE="a db" exec "$3"' - "$@"`,
		unshare, box, source, os.Args[0])
	stdin, err := cmd.StdinPipe()
	must(t, err)
	stdout, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	must(t, err)

	child, err := Stat(cmd.Process.Pid)
	must(t, err)
	if got := Descendants(os.Getpid()); len(got) != 1 || got[0].PID != child.PID || !child.Running() {
		t.Errorf("descendants: got %v, want %v", got, child)
	}
	writers, err := Writers(box)
	must(t, err)
	want := []Writer{{child.PID, child.Name, "log", false}, {child.PID, child.Name, "gone", true}, {child.PID, child.Name, "a db", false}}
	if !slices.Equal(writers, want) {
		t.Errorf("writers: got %v, want %v", writers, want)
	}
	for dir, want := range map[string][]string{box: {"a db"}, source: nil} {
		flushed, err := FlushMappings(dir)
		must(t, err)
		if !slices.Equal(flushed, want) {
			t.Errorf("flushed in %s: got %q, want %q", dir, flushed, want)
		}
	}
	must(t, stdin.Close())
	must(t, cmd.Wait())
	if child.Running() {
		t.Error("a process that has exited still runs")
	}
}
