package integration

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// raceLap is how long one repository is raced in. A longer race starts afresh,
// since in a larger one the git commands take longer and meet less often.
const raceLap = 30 * time.Second

// TestCommitRacesWithGit commits in a loop while a user adds, commits and collects
// garbage in the source. SNAPFS_TEST_RACE sets the duration, such as "10m".
func TestCommitRacesWithGit(t *testing.T) {
	left := 5 * time.Second
	if asked := os.Getenv("SNAPFS_TEST_RACE"); asked != "" {
		var err error
		left, err = time.ParseDuration(asked)
		disktest.Must(t, err)
	}
	for lap := uint64(0); left > 0 && !t.Failed(); lap, left = lap+1, left-raceLap {
		t.Run(fmt.Sprint("lap", lap), func(t *testing.T) {
			r := &gitRace{t: t, w: withRepo(t), seed: lap, end: time.Now().Add(min(left, raceLap)), outcomes: map[string]int{}}
			r.run()
			r.check()
		})
	}
}

type gitRace struct {
	t    *testing.T
	w    *clitest.World
	seed uint64
	end  time.Time

	// usersTurn is held for each of the user's commits. The agent holds it through
	// an update and into the commit after it, or it would hardly ever be up to date.
	usersTurn sync.Mutex
	// commitTime is how long the last snapfs commit took.
	commitTime time.Duration

	// userCommits are the subjects of the user's git commits, each the name of its file.
	userCommits []string
	collections int
	// agentFiles were all committed with git in the sandbox, on the branch beside each.
	agentFiles map[string]string
	outcomes   map[string]int
}

func (r *gitRace) run() {
	var others sync.WaitGroup
	defer others.Wait()
	source := r.w.In(r.w.Source)
	// The user's git may fail while snapfs, or the user's other git, holds a lock.
	others.Go(func() {
		r.loop(1, 200*time.Millisecond, func(i int) {
			r.usersTurn.Lock()
			defer r.usersTurn.Unlock()
			name := fmt.Sprint("user", i)
			if err := os.WriteFile(r.w.Source+"/"+name, []byte(name), 0o644); err != nil {
				r.t.Error(err)
			}
			if source.Try("git", "add", name).Code == 0 && source.Try("git", "commit", "-qm", name).Code == 0 {
				r.userCommits = append(r.userCommits, name)
			}
		})
	})
	others.Go(func() {
		r.loop(2, 500*time.Millisecond, func(int) {
			if source.Try("git", "gc", "-q").Code == 0 {
				r.collections++
			}
		})
	})
	r.w.Snapfs("mount", r.w.Source, r.w.Mount)
	r.agentFiles = map[string]string{}
	r.loop(3, time.Millisecond, r.agentRound)
}

// loop calls fn until the end, with random pauses of which half are none.
func (r *gitRace) loop(stream uint64, longestPause time.Duration, fn func(i int)) {
	rng := rand.New(rand.NewPCG(r.seed, stream))
	for i := 0; i == 0 || time.Now().Before(r.end) && !r.t.Failed(); i++ {
		fn(i)
		time.Sleep(time.Duration(rng.Int64N(2) * rng.Int64N(int64(longestPause))))
	}
}

// agentRound makes a git commit in the sandbox, and tries until that has landed.
func (r *gitRace) agentRound(i int) {
	box := r.w.In(r.w.Mount)
	name, branch := fmt.Sprint("agent", i), "main"
	if i%2 == 0 {
		box.Sh(fmt.Sprintf("echo %s >%[1]s; git add %[1]s; git commit -qm %[1]s %[1]s", name))
	} else {
		// A branch that is not checked out can land beside the user's commits.
		branch = "side/work"
		box.Sh(fmt.Sprintf(`echo %s >%[1]s; export GIT_INDEX_FILE=$T/index
			tip=$(git rev-parse -q --verify side/work || git rev-parse HEAD); git read-tree $tip; git add %[1]s
			git update-ref refs/heads/side/work $(git commit-tree -p $tip -m %[1]s $(git write-tree))`, name))
	}
	r.agentFiles[name] = branch
	for deadline := r.end.Add(30 * time.Second); !r.commit(name, branch); {
		if time.Now().After(deadline) {
			r.t.Fatalf("%s does not land although git has stopped", name)
		}
		r.usersTurn.Lock()
		u := box.Try("snapfs", "update")
		time.AfterFunc(rand.N(2*r.commitTime), r.usersTurn.Unlock)
		if u.Code != 0 {
			r.t.Fatalf("update: exit status %d\n%s%s", u.Code, u.Stdout, u.Stderr)
		}
	}
}

// commit tries once, and checks that the source got all of the change or none.
func (r *gitRace) commit(name, branch string) (landed bool) {
	began := time.Now()
	c := r.w.In(r.w.Mount).Try("snapfs", "commit")
	r.commitTime = time.Since(began)
	switch {
	case c.Code == 0:
		r.outcomes["landed"]++
	case c.Code == 3 && strings.Contains(c.Stderr, "Nothing was changed"):
		r.outcomes["refused for a conflict"]++
	case c.Code == 1 && strings.Contains(c.Stderr, "git is at work"):
		r.outcomes["refused for a lock"]++
	default:
		r.t.Fatalf("commit: exit status %d\n%s%s", c.Code, c.Stdout, c.Stderr)
	}
	_, err := os.Stat(r.w.Source + "/" + name)
	inGit := r.w.In(r.w.Source).Try("git", "cat-file", "-e", branch+":"+name).Code == 0
	if landed = c.Code == 0; (err == nil) != landed || inGit != landed {
		r.t.Fatalf("after exit status %d, the file %s is there: %t, and on %s: %t\n%s%s", c.Code, name, err == nil, branch, inGit, c.Stdout, c.Stderr)
	}
	return landed
}

func (r *gitRace) check() {
	t, source := r.t, r.w.In(r.w.Source)
	t.Logf("commits by snapfs: %v; by the user: %d; runs of git gc: %d", r.outcomes, len(r.userCommits), r.collections)
	if r.outcomes["landed"] == 0 || len(r.userCommits) == 0 || r.collections == 0 {
		t.Error("one side never got its turn")
	}
	for _, dir := range []string{r.w.Source, r.w.Mount} {
		r.w.In(dir).Run("git", "fsck", "--strict", "--no-dangling")
	}
	mustEqual(t, "what was left behind", source.Sh(`find . -name '*.lock' -o -name '.snapfs-*'`), "")
	mustEqual(t, "what any commit deleted", source.Sh(`git log --format= --name-only --diff-filter=D -m --all`), "")
	mustEqual(t, "what the index or the files lack", source.Sh(`git status --short | grep -v '^\(??\|A \)' || true`), "")

	subjects := source.Sh(`echo; git log --format=%s --branches`) + "\n"
	files := map[string]string{}
	for _, branch := range []string{"main", "side/work"} {
		files[branch] = "\n" + source.Try("git", "ls-tree", "--name-only", branch).Stdout
	}
	kept := func(name, branch string) {
		_, err := os.Stat(r.w.Source + "/" + name)
		if line := "\n" + name + "\n"; err != nil || !strings.Contains(subjects, line) || !strings.Contains(files[branch], line) {
			t.Errorf("the commit or the file %s is lost from %s", name, branch)
		}
	}
	for _, name := range r.userCommits {
		kept(name, "main")
	}
	for name, branch := range r.agentFiles {
		kept(name, branch)
	}
}
