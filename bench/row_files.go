package bench

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

func (l *lab) reading(ctx context.Context) error {
	type reader struct {
		work, source string
		command      []string
	}
	readers := []reader{
		{workGrep, l.project.dir, []string{"grep", "-r", "no-file-has-this-line", "."}},
		{workWalk, l.project.dir, statWalk()},
	}
	if repo, err := l.repository(ctx, l.project); errors.As(err, new(missing)) {
		l.skip(workStatus, err)
	} else if err != nil {
		return err
	} else {
		readers = append(readers, reader{workStatus, repo, []string{"git", "status", "--porcelain"}})
	}
	for _, r := range readers {
		err := l.onEach(ctx, r.source, filesystems(), func(name, dir string) error {
			sh := l.in(dir)
			sh.allow = 1 // grep found nothing
			pass := sh.job(ctx, r.command...)
			return steps(l.timing(r.work+first, name, pass), pass, l.timing(r.work+warm, name, pass))
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// writing starts from an empty source, so that snapfs has nothing to deduplicate against.
func (l *lab) writing(ctx context.Context) error {
	empty, err := l.dir("empty")
	archive := l.path("tar")
	if err == nil {
		err = l.in(l.project.dir).run(ctx, "tar", "-cf", archive, ".")
	}
	if err != nil {
		return err
	}
	for _, work := range []func(name, dir string) error{
		func(name, dir string) error {
			return steps(func() error { return os.Mkdir(filepath.Join(dir, "tree"), 0o755) },
				l.timing(workUntar, name, l.in(dir).job(ctx, "tar", "-xf", archive, "-C", "tree")),
				l.timing(workRemove, name, l.in(dir).job(ctx, "rm", "-rf", "tree")),
				func() error { return l.appends(name, filepath.Join(dir, "log")) })
		},
		func(name, dir string) error { return l.transfer(ctx, workRandom, name, dir, randomStream()) },
		func(name, dir string) error { return l.transfer(ctx, workText, name, dir, textStream()) },
	} {
		if err := l.onEach(ctx, empty, filesystems(), work); err != nil {
			return err
		}
	}
	return nil
}

func (l *lab) appends(name, path string) error {
	line := sourceText(64)
	err := withFile(path, os.O_CREATE|os.O_APPEND, func(f *os.File) error {
		return l.time(Key{Work: workAppends, Contestant: name}, func() (err error) {
			for i := 0; i < 10_000 && err == nil; i++ {
				_, err = f.Write(line)
			}
			return err
		})
	})
	return errors.Join(err, os.Remove(path))
}

func (l *lab) transfer(ctx context.Context, work, name, dir string, s stream) error {
	path := filepath.Join(dir, "large")
	load := func() error { return s.load(ctx, path, l.Effort.Large) }
	save := func() error { return s.save(ctx, path, l.Effort.Large) }
	return steps(
		l.timing(work+written, name, func() error { return steps(save, load) }),
		func() error {
			// Only a FUSE mount has a cache of its own above the disk's.
			if name != bySnapfs && name != byFuseOverlay {
				return nil
			}
			return steps(func() error { return withFile(path, 0, dropCache) }, l.timing(work+readCold, name, load))
		},
		func() error { return os.Remove(path) })
}
