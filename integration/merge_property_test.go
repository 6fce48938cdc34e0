package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// TestNoEditOfTheUsersIsLost has a user and some agents edit the same files. The
// agents never remove what the user wrote, so only snapfs could.
func TestNoEditOfTheUsersIsLost(t *testing.T) {
	t.Parallel()
	testenv.EachSeed(t, 6, func(t *testing.T, rng *rand.Rand) {
		d := &day{t: t, w: clitest.New(t), rng: rng, sandboxes: []string{"m"}, shared: []string{"a", "d/b", "d/e/c"}}
		for _, file := range d.shared {
			var text strings.Builder
			for i := range 20 {
				fmt.Fprintln(&text, file, i)
			}
			disktest.Write(t, d.w.Source, file+"="+text.String())
		}
		d.w.Snapfs("mount", d.w.Source, d.w.Mount, "--name", "m")

		moves := []func(){
			d.userEdits, d.userEdits, d.userAdds, d.userDeletes, d.agentEdits, d.agentEdits, d.agentEdits,
			d.commit, d.commit, d.update, d.update, d.restore, d.undo, d.undo, d.fork,
		}
		for d.clock = range 120 {
			d.sandbox = pick(rng, d.sandboxes)
			pick(rng, moves)()
			d.checkSource()
		}
		if d.landed == 0 {
			t.Error("no agent's edit ever reached the source, so nothing was shown")
		}
	})
}

type day struct {
	t         *testing.T
	w         *clitest.World
	rng       *rand.Rand
	clock     int
	sandboxes []string
	sandbox   string // the one whose turn it is

	shared  []string // files that both sides edit
	edits   []edit   // lines that the user wrote
	own     []string // files that the user made
	deleted []string // those that the user removed again
	landed  int
}

type edit struct{ file, line string }

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

func (d *day) checkSource() {
	for _, e := range d.edits {
		if !slices.Contains(d.deleted, e.file) && !strings.Contains(readFile(d.t, d.w.Source+"/"+e.file), e.line) {
			d.t.Fatalf("the user's %q has gone from %s", e.line, e.file)
		}
	}
	for _, file := range d.deleted {
		if _, err := os.Lstat(d.w.Source + "/" + file); err == nil {
			d.t.Fatalf("%s, which the user deleted, is back", file)
		}
	}
}

// snapfs runs a command that may only succeed or meet a conflict.
func (d *day) snapfs(command string, args ...string) (succeeded bool) {
	before := disktest.List(d.t, d.w.Source, everything)
	r := d.w.Try("snapfs", slices.Concat([]string{command, "-s", d.sandbox}, args)...)
	d.t.Logf("%d: %s: %s %s: status %d", d.clock, d.sandbox, command, strings.Join(args, " "), r.Code)
	// An undo is refused if its checkpoint changed nothing, or was undone already.
	if r.Code != 0 && r.Code != 3 && (command != "undo" || r.Code != 1) {
		d.t.Fatal(r.Stderr)
	}
	if r.Code != 0 || command != "commit" && command != "undo" {
		mustMatch(d.t, "the source changed", disktest.List(d.t, d.w.Source, everything), before)
	}
	return r.Code == 0
}

func (d *day) insert(path, line string) {
	lines := slices.Collect(strings.Lines(readFile(d.t, path)))
	at := d.rng.IntN(len(lines) + 1)
	d.t.Logf("%d: %q goes into %s at line %d", d.clock, line, strings.TrimPrefix(path, d.w.Root+"/"), at+1)
	disktest.Must(d.t, os.WriteFile(path, []byte(strings.Join(slices.Insert(lines, at, line), "")), 0o644))
}

func (d *day) userEdits() {
	e := edit{pick(d.rng, d.shared), fmt.Sprintln("user", d.clock)}
	d.insert(d.w.Source+"/"+e.file, e.line)
	d.edits = append(d.edits, e)
}

func (d *day) userAdds() {
	e := edit{fmt.Sprint("d/user", d.clock), fmt.Sprintln("user", d.clock)}
	d.t.Logf("%d: the user adds %s", d.clock, e.file)
	disktest.Write(d.t, d.w.Source, e.file+"="+e.line)
	d.edits, d.own = append(d.edits, e), append(d.own, e.file)
}

func (d *day) userDeletes() {
	if len(d.own) < 2 {
		return
	}
	d.t.Logf("%d: the user deletes %s", d.clock, d.own[0])
	disktest.Must(d.t, os.Remove(d.w.Source+"/"+d.own[0]))
	d.deleted, d.own = append(d.deleted, d.own[0]), d.own[1:]
}

func (d *day) dir() string { return d.w.Root + "/" + d.sandbox }

func (d *day) agentEdits() {
	d.insert(d.dir()+"/"+pick(d.rng, d.shared), fmt.Sprintln("agent", d.clock))
	if d.rng.IntN(3) > 0 {
		d.snapfs("checkpoint")
	}
}

func (d *day) commit() {
	paths := []string{"--", "."}
	if d.rng.IntN(4) == 0 {
		paths[1] = pick(d.rng, d.shared)
	}
	patch := d.w.Snapfs(append([]string{"diff", "-s", d.sandbox}, paths...)...) + "\n"
	if paths[1] == "." {
		paths = nil
	}
	if !d.snapfs("commit", paths...) {
		return
	}
	var source strings.Builder
	for _, file := range d.shared {
		source.WriteString(readFile(d.t, d.w.Source+"/"+file))
	}
	for line := range strings.Lines(patch) {
		if added, ok := strings.CutPrefix(line, "+agent "); ok && !strings.Contains(patch, "-agent "+added) {
			if !strings.Contains(source.String(), "agent "+added) {
				d.t.Fatalf("the commit left out %q", line)
			}
			d.landed++
		}
	}
}

// update usually goes on to settle each conflict, by keeping both sides.
func (d *day) update() {
	if d.snapfs("update") || d.rng.IntN(5) == 0 {
		return
	}
	markers := regexp.MustCompile(`(?m)^[<=>|]{7}.*\n`)
	for _, file := range d.shared {
		if text := readFile(d.t, d.dir()+"/"+file); markers.MatchString(text) {
			d.t.Logf("%d: %s: the markers go from %s", d.clock, d.sandbox, file)
			disktest.Write(d.t, d.dir(), file+"="+markers.ReplaceAllString(text, ""))
		}
	}
}

// revision is any checkpoint, and most often a recent one.
func (d *day) revision() string {
	log := clitest.JSON[[]api.Checkpoint](d.w, "log", "-s", d.sandbox)
	if d.rng.IntN(3) > 0 {
		log = log[max(0, len(log)-4):]
	}
	return strconv.Itoa(pick(d.rng, log).Number)
}

func (d *day) restore() {
	switch d.rng.IntN(4) {
	case 0:
		d.snapfs("rollback")
	case 1:
		d.snapfs("restore", d.revision(), pick(d.rng, d.shared))
	default:
		d.snapfs("restore", d.revision())
	}
}

func (d *day) undo() {
	if number := d.revision(); number != "0" {
		d.snapfs("undo", number)
	}
}

func (d *day) fork() {
	if len(d.sandboxes) == 3 {
		return
	}
	name := fmt.Sprint("fork", d.clock)
	args := []string{name, d.w.Root + "/" + name}
	if d.rng.IntN(2) == 0 {
		args = append(args, "--at", d.revision())
	}
	d.snapfs("fork", args...)
	d.sandboxes = append(d.sandboxes, name)
}
