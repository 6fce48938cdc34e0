package bench

import (
	"fmt"

	"github.com/snapfs-go/snapfs/internal/ui/units"
)

// The contestants.
const (
	bySnapfs      = "snapfs"
	byGit         = "shadow git"
	byGitTrees    = "shadow git, write-tree"
	byGitBlame    = "git blame"
	byBtrfs       = "btrfs"
	byCopy        = "cp -a"
	byRestic      = "restic"
	byDisk        = "the disk"
	byFuseOverlay = "fuse-overlayfs"
	byOverlay     = "overlayfs"
	byDocker      = "docker exec and commit"
	byBothHooks   = "snapfs, both hooks"
	byAppend      = "a synced append"
	byEmpty       = "an empty Go program"
	byStatWalk    = "a stat walk"
	bySmallFile   = "a small file"
)

// The kinds of work.
const (
	workEdit       = "edit 10 files"
	workCheckpoint = "checkpoint"
	workDiff       = "diff"
	workRestore    = "restore"
	workFork       = "fork"
	workBlame      = "blame"
	workLinked     = "checkpoint, linked"
	workVersion    = "version"
	workRun        = "run -- true"
	workFirstMount = "first mount"
	workStoreSize  = "store size"
	workStoreData  = "store size, less its reserve"
	workMountAgain = "mount, unchanged source"
	workHugeMount  = "huge project, first mount"
	workHugeAgain  = "huge project, unchanged"
	workMemory     = "idle daemon"
	workForkMemory = "each idle fork"
	workOneByte    = "one byte of a large file, checkpoint"
	workGrowth     = "one byte of a large file, store growth"
	workUntar      = "untar"
	workRemove     = "rm -rf"
	workAppends    = "10,000 tiny appends"
	workBuild      = "go build"
	workSQLite     = "1,000 SQLite transactions"
	workMillion    = "daemon's peak through find and gc"
	workNpm        = "npm install"
	workHook       = "hook after a tool, in place"
	workContainer  = "container step"

	workGrep, workWalk, workStatus = "grep -r", "stat walk", "git status"
	first, warm                    = ", first", ", warm"

	workRandom, workText = "incompressible file", "compressible file"
	written, readCold    = ", write, fsync, read", ", read uncached"
)

// Verdict holds a result against its target.
type Verdict struct {
	Work   string `json:"work"`
	Target string `json:"target"`
	// Measured is a ratio of medians, or with the unit "bytes" a median.
	Measured float64 `json:"measured"`
	Unit     string  `json:"unit"`
	Met      bool    `json:"met"`
}

// judge returns the verdicts for which everything was measured.
func (r *Report) judge() []Verdict {
	verdicts := []Verdict{}
	ratio := func(work, target string, over, under Key, met func(float64) bool) {
		if a, b := r.find(over), r.find(under); a != nil && b != nil && b.P50 > 0 {
			verdicts = append(verdicts, Verdict{work, target, a.P50 / b.P50, "ratio", met(a.P50 / b.P50)})
		}
	}
	faster := func(work string, size Size, times float64, peer string) {
		target := fmt.Sprintf("%g times faster than %s", times, peer)
		if times == 1 {
			target = "faster than " + peer
		}
		ratio(title(work, size), target, Key{work, peer, size}, Key{work, bySnapfs, size}, func(x float64) bool { return x >= times })
	}
	atMost := func(work string, times float64, peer string) {
		ratio(work, fmt.Sprintf("at most %g times %s", times, peer), Key{work, bySnapfs, Whole}, Key{work, peer, Whole}, func(x float64) bool { return x <= times })
	}
	under := func(work string, limit int64) {
		if result := r.find(Key{work, bySnapfs, Whole}); result != nil {
			verdicts = append(verdicts, Verdict{work, "under " + units.Bytes(limit), result.P50, unitBytes, result.P50 < float64(limit)})
		}
	}

	faster(workCheckpoint, Whole, 22, byGit)
	faster(workCheckpoint, Tenfold, 75, byGit)
	faster(workCheckpoint, Whole, 2, byBtrfs)
	atMost(workLinked, 5, byAppend)
	faster(workRestore, Whole, 12, byGit)
	for _, work := range []string{workCheckpoint, workRestore, workDiff, workFork} {
		ratio(title(work, Tenfold), "at most 1.3 times its own time", Key{work, bySnapfs, Tenfold}, Key{work, bySnapfs, Whole}, func(x float64) bool { return x <= 1.3 })
	}
	atMost(workOneByte, 2, bySmallFile)
	under(workGrowth, 256<<10)
	faster(workBlame+first, Whole, 1, byGitBlame)
	faster(workBlame+warm, Whole, 1, byGitBlame)
	faster(workFork, Whole, 50, byCopy)
	atMost(workVersion, 4, byEmpty)
	atMost(workRun, 10, byEmpty)
	faster(workFirstMount, Whole, 5, byGit)
	atMost(workMountAgain, 3, byStatWalk)
	for _, work := range []string{workGrep, workWalk, workStatus} {
		atMost(work+warm, 1.1, byDisk)
	}
	for _, work := range []string{workGrep + first, workWalk + first, workStatus + first, workUntar, workRemove, workRandom + written} {
		faster(work, Whole, 1, byFuseOverlay)
	}
	atMost(workUntar, 3.5, byDisk)
	atMost(workSQLite, 2, byDisk)
	atMost(workText+written, 2, byDisk)
	under(workMillion, 560<<20)
	atMost(workBuild, 1.2, byDisk)
	atMost(workStoreSize, 1.15, byRestic)
	atMost(workPacked, 1, byRestic)
	atMost(workReplay+afterGC, 2, byGitPack)
	atMost(workInsertions+afterGC, 3, byGitPack)
	atMost(workReplay+readBack, 2, byNewest)
	atMost(workInsertions+readBack, 2, byNewest)
	under(workMemory, 64<<20)
	under(workForkMemory, 1<<20)
	for _, goal := range []struct {
		size  Size
		times float64
	}{{Whole, 8}, {Tenfold, 40}} {
		ratio(title("both hooks of a tool, in place", goal.size), fmt.Sprintf("%g times faster than %s", goal.times, byGit),
			Key{workHook, byGit, goal.size}, Key{workHook, byBothHooks, goal.size}, func(x float64) bool { return x >= goal.times })
	}
	grows := func(work string, times float64) {
		ratio(title(work, Tenfold), fmt.Sprintf("at most %g times its own time", times),
			Key{work, bySnapfs, Tenfold}, Key{work, bySnapfs, Whole}, func(x float64) bool { return x <= times })
	}
	for _, name := range watchedStrategies() {
		grows(workUnder+name, 1.5)
	}
	for _, work := range []string{workStatusOfTen, workCommitOfTen, workMountWatched} {
		grows(work, 2)
	}
	faster(workContainer, Whole, 5, byDocker)
	return verdicts
}

func title(work string, size Size) string {
	return work + map[Size]string{Tenth: ", a tenth of the files", Tenfold: ", 10 times the files"}[size]
}
