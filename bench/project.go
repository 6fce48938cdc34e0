package bench

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// project is a tree that contestants start from. Nobody writes to it.
type project struct {
	dir   string
	size  Size
	files []file
}

// file is a regular file, or with a target a symlink.
type file struct {
	path, target string
	size         int64
}

// takeProject copies the user's project or generates one.
func (l *lab) takeProject(ctx context.Context) (err error) {
	dir := l.path("project")
	if l.Project == "" {
		l.report.Project.Name = "generated"
		err = generate(ctx, dir, l.Effort.Files, 8<<10)
	} else {
		l.report.Project.Name = l.Project
		err = l.copyProject(ctx, dir)
	}
	if err != nil {
		return err
	}
	if l.project, err = survey(dir, Whole); err != nil {
		return err
	}
	if n := len(l.project.regular()); n < filesPerRound {
		return fmt.Errorf("%s has %d files, and a round edits %d; name a larger project, or none for a generated one", phrase.Quote(l.Project), n, filesPerRound)
	}
	l.report.Project.Files = len(l.project.files)
	for _, f := range l.project.files {
		l.report.Project.Bytes += f.size
	}
	return nil
}

func (l *lab) copyProject(ctx context.Context, to string) error {
	from, err := realPath(l.Project)
	if err != nil {
		return fmt.Errorf("cannot read the project: %w", err)
	}
	if info, err := os.Stat(from); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is not a directory", phrase.Quote(l.Project))
	}
	if rel, _ := filepath.Rel(from, l.root); filepath.IsLocal(rel) {
		return fmt.Errorf("the scratch directory lies inside %s; name another with --scratch", phrase.Quote(l.Project))
	}
	notify.Notef(ctx, "copying %s", phrase.Quote(l.Project))
	files, err := list(from)
	if err != nil {
		return fmt.Errorf("cannot read the project: %w", err)
	}
	return copyFiles(ctx, from, to, files)
}

func survey(dir string, size Size) (project, error) {
	files, err := list(dir)
	return project{dir, size, files}, err
}

// list leaves out what not every peer can keep (special files, empty
// directories), and what could lead one out of its copy (.git, .snapfs.toml).
func list(dir string) (files []file, err error) {
	err = filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		f := file{path: strings.TrimPrefix(path, dir+"/")}
		switch {
		case d.Name() == ".git" && d.IsDir() && path != dir:
			return filepath.SkipDir
		case d.Name() == ".git" || f.path == ".snapfs.toml":
			return nil
		case d.Type() == fs.ModeSymlink:
			f.target, err = os.Readlink(path)
		case d.Type().IsRegular():
			var info fs.FileInfo
			if info, err = d.Info(); err == nil {
				f.size = info.Size()
			}
		default:
			return nil
		}
		files = append(files, f)
		return err
	})
	return files, err
}

func (p project) regular() (paths []string) {
	for _, f := range p.files {
		if f.target == "" {
			paths = append(paths, f.path)
		}
	}
	return paths
}

// resized makes the project a tenth or ten times its size.
func (l *lab) resized(ctx context.Context, size Size) (project, error) {
	p, dir := l.project, l.path("project")
	if size == Tenth {
		var some []file
		for i := 0; i < len(p.files); i += 10 {
			some = append(some, p.files[i])
		}
		return project{dir, size, some}, copyFiles(ctx, p.dir, dir, some)
	}
	for i := range 10 {
		if err := copyFiles(ctx, p.dir, filepath.Join(dir, strconv.Itoa(i)), p.files); err != nil {
			return p, err
		}
	}
	return survey(dir, size)
}

// copyOf makes a copy that a contestant may change.
func (l *lab) copyOf(ctx context.Context, p project) (string, error) {
	dir := l.path("copy")
	return dir, copyFiles(ctx, p.dir, dir, p.files)
}

func copyFiles(ctx context.Context, from, to string, files []file) error {
	made := ""
	for _, f := range files {
		err := ctx.Err()
		path := filepath.Join(to, f.path)
		if dir := filepath.Dir(path); err == nil && dir != made {
			made, err = dir, os.MkdirAll(dir, 0o755)
		}
		if err == nil && f.target != "" {
			err = os.Symlink(f.target, path)
		} else if err == nil {
			err = copyFile(filepath.Join(from, f.path), path)
		}
		if err != nil {
			return err
		}
	}
	return os.MkdirAll(to, 0o755)
}

// copyFile keeps the time, since git reads a recent file again and again.
func copyFile(from, to string) error {
	in, err := os.Open(from)
	if err != nil {
		return err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return err
	}
	return steps(func() error {
		return withFile(to, os.O_CREATE|os.O_EXCL, func(out *os.File) error {
			if _, err := io.Copy(out, in); err != nil {
				return err
			}
			return out.Chmod(info.Mode().Perm() | 0o600)
		})
	}, func() error { return os.Chtimes(to, info.ModTime(), info.ModTime()) })
}
