package remote

import (
	"os"
	"testing"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// pair returns a machine that has pushed a sandbox to a directory, and another.
func pair(t *testing.T) (a, b *clitest.World, url string) {
	t.Parallel()
	a, b = job(clitest.New(t)), clitest.New(t)
	url = a.Outside + "/remote"
	a.Snapfs("push", url)
	return a, b, url
}

func TestRoundTrip(t *testing.T) {
	t.Parallel()
	a := clitest.New(t)
	roundTrip(t, a, clitest.New(t), a.Outside+"/new/remote")
	equal(t, "the remote's permissions", a.Sh(`find $T/new -printf '%m\n' | sort -u`), "600\n700")
}

func TestRace(t *testing.T) {
	t.Parallel()
	machines := []*clitest.World{clitest.New(t), clitest.New(t), clitest.New(t)}
	race(t, machines[0].Outside, machines, func() {})
}

func TestNoSource(t *testing.T) {
	a, b, url := pair(t)
	step(a, `echo first >b`)
	a.Snapfs("commit")
	step(a, `echo work >new`)
	a.Snapfs("push", url)
	b = pull(b, url)
	const describe = `find $P -printf '%p %T@\n'`
	source := a.Sh(describe)

	for _, command := range []string{"commit", "update"} {
		ends(t, b.Try("snapfs", command), 1, "no source on this machine", "--source")
	}
	status := b.Try("snapfs", "status")
	equal(t, "status", [2]any{status.Code, status.Stderr}, [2]any{0, ""})
	equal(t, "the source", clitest.JSON[api.Status](b, "status").Source, "")
	equal(t, "where a command runs", b.Snapfs("run", "--no-step", "--", "pwd"), b.Mount)
	b.Snapfs("run", "--no-step", "--", "snapfs", "export", "3", b.Outside+"/exported")
	equal(t, "an export from inside a run", b.In(b.Outside).Sh(`cat exported/new`), "work")
	b.Snapfs("fork", "copy")
	ends(t, b.Try("snapfs", "commit", "-s", "copy"), 1, "no source on this machine")
	ends(t, b.Try("grep", "-r", "-D", "skip", a.Root, url), 1)

	b.Sh(`cp -a ` + a.Source + `/. $P`)
	pull(b, url, "--source", b.Source)
	ends(t, b.Try("snapfs", "pull", url, "job", "--source", b.Outside), 1, "already has the source")
	ends(t, b.Try("snapfs", "undo", "2"), 1, "another machine")
	b.Snapfs("commit")
	equal(t, "the new source", b.Sh(`cat $P/b $P/new`), "first\nwork")
	b.Snapfs("undo", "4")
	b.Sh(`test ! -e $P/new`)
	equal(t, "the first machine's source", a.Sh(describe), source)
}

func TestCommitElsewhere(t *testing.T) {
	a, b, url := pair(t)
	b.Sh(`cp -a ` + a.Source + `/. $P`)
	b = pull(b, url, "--source", b.Source)
	// The second pull replaces the checkpoint that the first one adds.
	for _, name := range []string{"one", "two"} {
		step(b, "echo "+name+" >"+name)
		b.Snapfs("commit")
		b.Snapfs("checkpoint", "--tag", name)
		b.Snapfs("push", url)
		ends(t, a.Try("snapfs", "pull", url, "job"), 0, "uncommitted here")
		equal(t, "a pulled file", a.Snapfs("cat", name+":"+name), name)
	}
	equal(t, "what is uncommitted", a.Snapfs("diff", "--name-status"), "A\tone\nA\ttwo")
	ends(t, a.Try("snapfs", "undo", "2"), 1, "another machine")
	a.Snapfs("commit")
	equal(t, "the source", a.Sh(`cat $P/one $P/two`), "one\ntwo")

	a.Snapfs("push", url)
	b.Snapfs("pull", url, "job")
	equal(t, "what is uncommitted where it was committed first", b.Snapfs("diff", "--name-status"), "")
}

func TestLocalWork(t *testing.T) {
	a, b, url := pair(t)
	b = pull(b, url)
	step(a, `echo theirs >b; echo theirs >theirs; sed -i 1s/.*/theirs/ src/a`)
	a.Snapfs("push", url)

	inside := b.In(b.Mount)
	inside.Sh(`echo mine >b; echo mine >.env; sed -i '$s/.*/mine/' src/a`)
	log := b.Snapfs("log", "--json")
	ends(t, b.Try("snapfs", "pull", url, "job"), 3, "conflict  b")
	equal(t, "the files after a refusal", inside.Sh(`cat b; ls`), "mine\nb\nsrc")
	equal(t, "the history after a refusal", b.Snapfs("log", "--json"), log)

	inside.Sh(`echo b >b`)
	// A shell that stays in the sandbox sees the change.
	equal(t, "both sides' work", b.In(b.Mount+"/src").Sh(`cat a ../b >/dev/null; snapfs pull `+url+` job >/dev/null; sed -n '1p;$p' a; cat ../b ../.env`),
		"theirs\nmine\ntheirs\nmine")
	equal(t, "inode numbers in use twice", inside.Sh(`find . -printf '%i\n' | sort | uniq -d`), "")
	equal(t, "unsaved work", clitest.JSON[api.Status](b, "status").Unsaved, true)

	b.Snapfs("checkpoint")
	equal(t, "a pull that is behind", clitest.JSON[api.Transfer](b, "pull", url, "job").UpToDate, true)
	b.Snapfs("push", url)
	ends(t, a.Try("snapfs", "push", url), 3, "snapfs pull")
	ends(t, a.In(a.Mount).Try("snapfs", "run", "--", "snapfs", "pull", url, "job"), 1, "a step is running")
}

func TestPlainDirectory(t *testing.T) {
	a, b, url := pair(t)
	b = pull(b, url, "--strategy", "filesystem_copy")
	step(a, `echo new >new; rm b`)
	a.Snapfs("push", url)
	pull(b, url)
	identical(t, a, b)
	step(b, `echo back >>new`)
	b.Snapfs("push", url)
	pull(a, url)
	identical(t, a, b)
}

func TestForksShareObjects(t *testing.T) {
	a, b, url := pair(t)
	noise(t, a.Mount+"/noise", 1<<20)
	a.Snapfs("push", url)
	noise(t, b.Source+"/same-noise", 1<<20)
	b.Snapfs("mount", b.Source, "--name", "unrelated")
	pushed := clitest.JSON[api.Transfer](b, "push", "-s", "unrelated", url)
	pulled := clitest.JSON[api.Transfer](b, "pull", url, "job")
	if pushed.Bytes+pulled.Bytes > 10<<10 {
		t.Errorf("what both sides had travelled: %d bytes up and %d down", pushed.Bytes, pulled.Bytes)
	}
}

func TestGivenUpContents(t *testing.T) {
	a, b, url := pair(t)
	b = pull(b, url)
	step(a, `seq 1 99999 >big`)
	step(a, `seq 2 99999 >big`)
	step(a, `seq 3 99999 >big`)
	a.Snapfs("gc", "--older-than", "0s")
	a.Snapfs("push", url)

	// What another machine gave up takes nothing from this one.
	ends(t, b.Try("snapfs", "pull", url, "job"), 1, "given up", "--name")
	b.Snapfs("pull", url, "job", "--name", "beside")
	b.Snapfs("gc")
	equal(t, "the first file here", b.Snapfs("cat", "0:b"), "b")

	b = b.With("SNAPFS_SANDBOX=beside")
	equal(t, "the history", b.Snapfs("log", "--json"), a.Snapfs("log", "--json"))
	equal(t, "the newest file", b.Sh(`snapfs cat big | sed -n 1p`), "3")
	ends(t, b.Try("snapfs", "cat", "1:big"), 1, "given up")

	// Giving up what has been pushed leaves no gap.
	for _, script := range []string{`echo 4 >big`, `echo 5 >big`} {
		step(a, script)
	}
	a.Snapfs("push", url)
	a.Snapfs("gc", "--older-than", "0s")
	step(a, `echo 6 >big`)
	a.Snapfs("push", url)
	b.Snapfs("pull", url, "job", "--name", "beside")
	equal(t, "a file that was pushed in time", b.Snapfs("cat", "4:big"), "4")
}

func TestOtherUsersFiles(t *testing.T) {
	testenv.Root(t)
	a, b, url := pair(t)
	step(a, `chown -R 1234:1234 .; chown 99 b`)
	a.Snapfs("push", url)
	equal(t, "the owners", pull(b, url).Sh(`stat -c %u $M $M/src/a $M/b`), "0\n0\n99")
}

func TestRefusals(t *testing.T) {
	a, b, url := pair(t)
	ends(t, a.Try("snapfs", "push", a.Mount+"/remote"), 2, "in one of its sandboxes")
	ends(t, a.Try("snapfs", "push", a.Store+"/remote"), 2, "in the store")
	ends(t, a.Try("snapfs", "push", "gs://bucket"), 2, "s3://BUCKET/PREFIX or a directory")
	ends(t, b.Try("snapfs", "ls", url+"/missing"), 1, "no such file")
	ends(t, b.Try("snapfs", "pull", url, "../job"), 2, "cannot name a sandbox")
	ends(t, b.Try("snapfs", "pull", url, "job", "--source", "missing"), 1, "cannot be the source")

	b.Snapfs("mount", b.Source, "--name", "job", "--strategy", "none")
	ends(t, b.Try("snapfs", "pull", url, "job"), 1, "real files")
	if err := os.WriteFile(b.Outside+"/data.db", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	b.Snapfs("mount", "sqlite:"+b.Outside+"/data.db", "--name", "data")
	ends(t, b.Try("snapfs", "push", "-s", "data", url), 1, "cannot travel")

	a.Sh(`echo 'snapfs remote format 3' >` + url + `/snapfs-remote`)
	for _, args := range [][]string{{"push", url}, {"pull", url, "job"}, {"ls", url}} {
		ends(t, a.Try("snapfs", args...), 1, "format 3", "newer snapfs")
	}
}

// Each of these would say "Pushed", with the user's secrets left in an odd place.
func TestMistakenDirectories(t *testing.T) {
	a, _, url := pair(t)
	for _, typo := range []string{"me@host:sandboxes", "s3:/bucket/prefix"} {
		ends(t, a.In(a.Outside).Try("snapfs", "push", typo), 2, "s3://BUCKET/PREFIX or a directory")
	}
	ends(t, a.In(a.Source).Try("snapfs", "push", "origin"), 2, "in the sandbox's source")
	plain := a.Snapfs("pull", url, "job", a.Outside+"/plain", "--name", "plain", "--strategy", "filesystem_copy")
	ends(t, a.Try("snapfs", "push", "-s", "plain", plain+"/remote"), 2, "in one of its sandboxes")
	ends(t, a.Try("snapfs", "push", a.Outside), 1, "neither empty nor a remote")
	equal(t, "what is there", a.Sh(`ls -A $T; ls $P $T/plain | grep -c 'origin\|remote' || true`), "plain\nremote\n0")

	a.Sh(`mkdir -p $T/disk/lost+found $T/disk/.snapshot`)
	a.Snapfs("push", a.Outside+"/disk")
	a.In(a.Outside).Snapfs("push", "./with:colon")
}

func TestSourceThatLacksTheBase(t *testing.T) {
	a, b, url := pair(t)
	b.Sh(`cp -a ` + a.Source + `/. $P; echo mine >$P/.env; git init -q $P`)
	equal(t, "warnings about a copy of the source", b.Try("snapfs", "pull", url, "job", "--name", "early", "--source", b.Source).Stderr, "")
	step(a, `echo work >committed`)
	a.Snapfs("commit")
	a.Snapfs("push", url)
	ends(t, b.Try("snapfs", "pull", url, "job", "--source", b.Source), 0, "differs from", "\n  committed\n")
	b.Snapfs("pull", url, "job", "--name", "late")
	ends(t, b.Try("snapfs", "pull", url, "job", "--name", "late", "--source", b.Source), 0, "\n  committed\n")
}

func TestIgnoredFileChangedOnBothSides(t *testing.T) {
	a, b, url := pair(t)
	b = pull(b, url)
	step(a, `echo theirs >.env`)
	a.Snapfs("push", url)
	b.Sh(`echo mine >$M/.env`)
	ends(t, b.Try("snapfs", "pull", url, "job"), 0, "\n  .env\n", `"snapfs restore 1 PATH`)
	equal(t, "the unsaved file", b.Snapfs("cat", ".env"), "mine")
	b.Snapfs("restore", "1", ".env")
	equal(t, "the file after following the advice", b.Snapfs("cat", ".env"), "theirs")
}
