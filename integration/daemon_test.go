package integration

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

func TestDaemonStartsOnceUnderARace(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	const clients = 8
	// The first round also races to make the store, the second to clear dead mounts.
	for round := range 2 {
		var racers []*process
		for i := range clients {
			name := fmt.Sprintf("s%d-%d", round, i)
			racers = append(racers, start(t, w.Command("sh", "-c", `read go; exec snapfs mount "$P" --name `+name)))
		}
		for _, racer := range racers {
			racer.send("go")
		}
		for _, racer := range racers {
			racer.mustSucceed()
		}
		mustEqual(t, "the number of sandboxes", len(clitest.JSON[[]api.Sandbox](w, "ls")), (round+1)*clients)
		mustEqual(t, "the number of mounts", len(w.Mounts()), (round+1)*clients)
		w.Eventually("only the daemon is left", func() bool { return len(w.Processes()) == 1 })
		w.Kill(w.DaemonPID(), syscall.SIGKILL)
	}
}

func TestDaemonInTheForeground(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	daemon := start(t, w.Command("snapfs", "daemon", "run"))
	// Asking for its status starts none.
	w.Eventually("the daemon answers", func() bool {
		return strings.Contains(w.Try("snapfs", "daemon", "status", "--json").Stdout, strconv.Itoa(daemon.Process.Pid))
	})
	mustEqual(t, "the daemon's pid", w.DaemonPID(), daemon.Process.Pid)
	w.Sh(`snapfs mount p m --name one; echo kept >m/f`)

	disktest.Must(t, daemon.Process.Signal(syscall.SIGTERM))
	daemon.mustSucceed()
	mustEqual(t, "the number of mounts", len(w.Mounts()), 0)
	mustEqual(t, "the file", w.Snapfs("cat", "-s", "one", "f"), "kept")
}

// The writer reports each fsync and each checkpoint once it is acknowledged. A
// checkpoint after the kill is the next daemon's, and may lack the unsynced counter.
const syncingWriter = `
	for ((i = $1; ; i++)); do
		seq $i 20000 >"m/synced$i"; sync "m/synced$i"; echo "synced $i"
		echo $i >m/counter; number=$(snapfs checkpoint -s one)
		[ ! -e t/stop ] || exit
		echo "checkpoint $i $number"
	done`

func TestKilledDaemonKeepsWhatItAcknowledged(t *testing.T) {
	t.Parallel()
	clitest.EachUser(t, func(t *testing.T) {
		w := clitest.New(t)
		w.Snapfs("mount", w.Source, w.Mount, "--name", "one")
		var acknowledged []string
		for round := range 4 {
			pid := w.DaemonPID()
			writer := start(t, w.Command("bash", "-ec", syncingWriter, "bash", strconv.Itoa(1000*round)))
			for range 3 + round {
				acknowledged = append(acknowledged, writer.line())
			}
			disktest.Write(t, w.Outside, "stop=")
			w.Kill(pid, syscall.SIGKILL)
			for line, err := writer.out.ReadString('\n'); err == nil; line, err = writer.out.ReadString('\n') {
				acknowledged = append(acknowledged, line)
			}
			writer.finish()
			disktest.Must(t, os.Remove(w.Outside+"/stop"))

			mustEqual(t, "mounted", clitest.JSON[api.Status](w, "status", "-s", "one").Mounted, true)
		}
		for _, line := range acknowledged {
			if words := strings.Fields(line); words[0] == "synced" {
				w.Sh("seq " + words[1] + " 20000 | cmp - m/synced" + words[1])
			} else {
				mustEqual(t, "the counter of "+line, w.Snapfs("cat", "-s", "one", words[2]+":counter"), words[1])
			}
		}
	})
}
