package integration

import (
	"regexp"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// TestGoTree does the main job on a real project of some 11,000 files.
func TestGoTree(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	w.In(w.Source).Sh(`
		cp -RLp "$(go env GOROOT)/src/." .
		chmod -R u+w .
		git init -q
		git -c core.compression=0 -c core.bigFileThreshold=1 add .
		git commit -qm start`)
	// Any write, however well hidden, moves a ctime.
	const describe = `find . -printf '%p %i %m %s %T@ %C@\n' | sort | sha256sum`
	source := w.In(w.Source).Sh(describe)

	w.Snapfs("mount", w.Source, w.Mount)
	inside := w.In(w.Mount)

	const describeIndex = `stat -c '%i %z' .git/index`
	index := inside.Sh(describeIndex)
	mustEqual(t, "git's status", inside.Sh(`GIT_TRACE2_PERF=$T/trace git status --porcelain`), "")
	mustEqual(t, "git's index", inside.Sh(describeIndex), index)
	scanned := regexp.MustCompile(`refresh/sum_scan:\d+`).FindString(readFile(t, w.Outside+"/trace"))
	mustEqual(t, "the number of files that git read", scanned, "refresh/sum_scan:0")

	inside.Sh(`go build -o tabwriter.a ./text/tabwriter; test -s tabwriter.a`)
	inside.Sh(`
		for f in net/*.go; do echo '// edited' >>"$f"; done
		chmod 600 fmt/print.go
		mv sort sorted
		ln -s net link
		touch -d '2001-02-03 04:05:06.789' os/file.go`)

	shell := start(t, w.In(w.Mount+"/net").Command("bash", "-eu", "-o", "pipefail"))
	const look = `pwd -P; tar --format=posix --pax-option=exthdr.name=x,delete=atime,delete=ctime --sort=name -c . | sha256sum`
	shell.send(look)
	_, seen := shell.line(), shell.line()
	want := disktest.List(t, w.Mount, everything)
	number := inside.Snapfs("checkpoint")

	inside.Sh(`rm -rf [a-m]* net/*`)
	shell.send(`ls | wc -l`)
	mustEqual(t, "the number of names that the shell sees", shell.line(), "0")

	inside.Snapfs("restore", number)
	shell.send(look)
	mustEqual(t, "the shell's directory", shell.line(), w.Mount+"/net")
	mustEqual(t, "the hash of what the shell sees", shell.line(), seen)
	shell.mustSucceed()
	mustMatch(t, "after the restore", disktest.List(t, w.Mount, everything), want)
	mustEqual(t, "the source's hash", w.In(w.Source).Sh(describe), source)
}
