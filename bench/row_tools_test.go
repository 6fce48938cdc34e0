package bench

import (
	"slices"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestOtherProgramsAreMeasured(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "sqlite3", "sqlite3")
	testenv.Program(t, "npm", "npm")
	w := clitest.New(t)
	measured(t, w, tiny(w, "start", "sqlite", "npm"),
		Key{workRun, bySnapfs, Whole}, Key{workVersion, byEmpty, Whole}, Key{workSQLite, bySnapfs, Whole}, Key{workSQLite, byDisk, Whole}, Key{workNpm, bySnapfs, Whole})
}

func TestAFullRunHasTenTimesTheFiles(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "git", "git")
	w := clitest.New(t)
	opts := tiny(w, "hook", "watch")
	opts.Effort.Everything = true
	found := measured(t, w, opts, Key{workHook, byGit, Tenfold}, Key{workCommitOfTen, bySnapfs, Tenfold})
	if !slices.ContainsFunc(found.Targets, func(v Verdict) bool { return v.Work == title(workCommitOfTen, Tenfold) }) {
		t.Errorf("no verdict on a commit among %+v", found.Targets)
	}
}

func TestMissingPeersAreNamed(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "fusermount3", "fuse3")
	w := clitest.New(t)
	opts := tiny(w, "start", "hook", "packed", "replay", "sqlite", "npm", "build")
	t.Setenv("PATH", w.Sh(`mkdir "$WORK/few"; cd "$WORK/few"; for p in cp sh true fusermount3; do ln -s "$(type -P $p)"; done; pwd`))
	found := measured(t, w, opts, Key{workRun, bySnapfs, Whole}, Key{workHook, bySnapfs, Whole}, Key{workPacked, bySnapfs, Whole})
	for _, what := range []string{byEmpty, byGit, byRestic, "row replay", "row sqlite", "row npm", "row build"} {
		if !slices.ContainsFunc(found.Skipped, func(s Skipped) bool { return s.What == what && s.Reason != "" }) {
			t.Errorf("%s is not among the skipped: %v", what, found.Skipped)
		}
	}
}

func TestAContainersStepIsMeasured(t *testing.T) {
	testenv.FUSE(t)
	testenv.Program(t, "docker", "docker.io")
	engine := &dockertest.Engine{}
	t.Cleanup(engine.Stop)
	host := engine.Use(t).Host
	w := clitest.New(t)
	opts := tiny(w, "container")
	opts.Engine, opts.Image = host, dockertest.Busybox
	measured(t, w, opts, Key{workContainer, bySnapfs, Whole}, Key{workContainer, byDocker, Whole})
	if left, err := engine.API.ContainerList(t.Context(), container.ListOptions{All: true}); len(left) > 0 || err != nil {
		t.Errorf("left in the engine: %v, %v", left, err)
	}
}
