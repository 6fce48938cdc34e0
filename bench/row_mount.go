package bench

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
)

// statWalk looks at every file, and prints nothing.
func statWalk() []string { return []string{"find", ".", "-size", "+999999999"} }

func (l *lab) firstMount(ctx context.Context) error {
	dir := l.project.dir
	// first times a first snapshot, and records the size of what it made.
	first := func(name, made string, work func() error) error {
		if err := l.time(Key{Work: workFirstMount, Contestant: name}, work); err != nil {
			return err
		}
		size, err := diskUse(made)
		l.report.add(Key{Work: workStoreSize, Contestant: name}, unitBytes, size)
		return err
	}
	err := l.race(ctx,
		entrant{name: bySnapfs, turn: func() error {
			s := l.newStore()
			if err := first(bySnapfs, s.dir, s.job(ctx, "mount", dir, "--force")); err != nil {
				return err
			}
			size, err := diskUse(filepath.Join(s.dir, "packs"))
			l.report.add(Key{Work: workStoreData, Contestant: bySnapfs}, unitBytes, size)
			return err
		}},
		entrant{name: byGit, turn: func() error {
			repo := l.path("git")
			sh, err := l.initGit(ctx, dir, repo)
			if err != nil {
				return err
			}
			return first(byGit, repo, func() error { return gitSnapshot(ctx, sh, "--force") })
		}},
		entrant{name: byRestic, turn: func() error {
			repo := l.path("restic")
			sh, err := l.initRestic(ctx, dir, repo)
			if err != nil {
				return err
			}
			return first(byRestic, repo, sh.job(ctx, "restic", "backup", "--quiet", "."))
		}},
		entrant{name: byCopy, turn: func() error {
			to := l.path("copy")
			return first(byCopy, to, l.in(l.root).job(ctx, "cp", "-a", dir, to))
		}})
	if err != nil {
		return err
	}
	s, err := l.newSandbox(ctx, dir)
	if err != nil {
		return err
	}
	return l.mountAgain(ctx, s.store, dir, workMountAgain)
}

// mountAgain times a further sandbox of a source that the store knows.
func (l *lab) mountAgain(ctx context.Context, s store, dir, work string) error {
	return l.race(ctx,
		entrant{name: bySnapfs, turn: func() error {
			return steps(l.timing(work, bySnapfs, s.job(ctx, "mount", dir, "--force", "--name", "again")), s.job(ctx, "rm", "-s", "again", "--force"))
		}},
		l.timed(Key{Work: work, Contestant: byStatWalk}, l.in(dir).job(ctx, statWalk()...)))
}

func (l *lab) huge(ctx context.Context) error {
	const files, ignored, each = 250_000, 3_000_000_000, 4 << 20
	dir := l.path("huge")
	err := steps(
		func() error { return generate(ctx, dir, files, 2<<10) },
		func() error { return os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("/build/\n"), 0o644) },
		func() error { return os.Mkdir(filepath.Join(dir, "build"), 0o755) })
	// Half of what a build leaves compresses.
	streams := []stream{randomStream(), textStream()}
	for i := 0; err == nil && i*each < ignored; i++ {
		s := &streams[i%2]
		s.seed += each
		err = withFile(filepath.Join(dir, "build", strconv.Itoa(i)), os.O_CREATE, func(f *os.File) error { return s.write(ctx, f, each) })
	}
	if err != nil {
		return err
	}
	settle(l.root)
	s := l.newStore()
	if err := l.time(Key{Work: workHugeMount, Contestant: bySnapfs}, s.job(ctx, "mount", dir, "--force")); err != nil {
		return err
	}
	return l.mountAgain(ctx, s, dir, workHugeAgain)
}

func (l *lab) memory(ctx context.Context) error {
	const forks = 50
	s, err := l.newSandbox(ctx, l.project.dir)
	if err != nil {
		return err
	}
	one, err := l.idleMemory(ctx, s.store)
	for i := 0; err == nil && i < forks; i++ {
		err = s.run(ctx, "fork", fmt.Sprint("fork", i))
	}
	if err != nil {
		return err
	}
	many, err := l.idleMemory(ctx, s.store)
	l.report.add(Key{Work: workMemory, Contestant: bySnapfs}, unitBytes, one)
	l.report.add(Key{Work: workForkMemory, Contestant: bySnapfs}, unitBytes, (many-one)/forks)
	return err
}

// idleMemory lets the daemon rest, and returns its resident size.
func (l *lab) idleMemory(ctx context.Context, s store) (float64, error) {
	pid, err := s.daemonPID(ctx)
	if err != nil {
		return 0, err
	}
	select {
	case <-time.After(l.Effort.Idle):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	return memoryOf(pid, "VmRSS")
}

func (s store) daemonPID(ctx context.Context) (int, error) {
	var owner api.Owner
	err := s.decode(ctx, &owner, "daemon", "status")
	return owner.PID, err
}

// memoryOf returns one of the sizes in a process's status, in bytes.
func memoryOf(pid int, field string) (float64, error) {
	kib, err := strconv.ParseFloat(strings.TrimSuffix(procField(fmt.Sprintf("/proc/%d/status", pid), field), " kB"), 64)
	if err != nil {
		return 0, fmt.Errorf("cannot read the daemon's resident size: %w", err)
	}
	return kib * 1024, nil
}
