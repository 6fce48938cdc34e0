package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// goBuild compiles a package and all that it imports, from a GOROOT in the mount.
func (l *lab) goBuild(ctx context.Context) error {
	goroot, err := l.in(l.root).output(ctx, "go", "env", "GOROOT")
	if err != nil {
		return err
	}
	src, err := realPath(filepath.Join(goroot, "src"))
	if err != nil {
		return optional(ctx, err)
	}
	files, err := list(src)
	root := l.path("goroot")
	if err == nil {
		err = copyFiles(ctx, src, filepath.Join(root, "src"), files)
	}
	for _, name := range []string{"pkg", "lib", "VERSION", "go.env"} {
		if err == nil {
			err = os.Symlink(filepath.Join(goroot, name), filepath.Join(root, name))
		}
	}
	if err != nil {
		return err
	}
	return l.onEach(ctx, root, []string{bySnapfs, byDisk}, func(name, dir string) error {
		cache := filepath.Join(dir, "cache")
		sh := l.in(filepath.Join(dir, "src")).with("GOROOT="+dir, "GOCACHE="+cache, "GOTMPDIR="+cache)
		return steps(func() error { return os.Mkdir(cache, 0o755) },
			l.timing(workBuild, name, sh.job(ctx, "go", "build", "go/types")),
			func() error { return os.RemoveAll(cache) })
	})
}

// npmInstall installs generated packages from archives, so no network is timed.
func (l *lab) npmInstall(ctx context.Context) error {
	const packages, filesEach = 100, 60
	if err := need("npm"); err != nil {
		return err
	}
	archives, app := l.path("packages"), l.path("app")
	dependencies := map[string]string{}
	for i := range packages {
		name := fmt.Sprint("package", i)
		dir := filepath.Join(archives, name)
		dependencies[name] = "file:" + dir + ".tgz"
		err := steps(func() error { return generate(ctx, dir, filesEach, 4<<10+i) },
			func() error { return writeManifest(dir, name, nil) },
			l.in(archives).job(ctx, "tar", "-czf", name+".tgz", name))
		if err != nil {
			return err
		}
	}
	if err := cmp.Or(os.Mkdir(app, 0o755), writeManifest(app, "app", dependencies)); err != nil {
		return err
	}
	return l.onEach(ctx, app, filesystems(), func(name, dir string) error {
		install := l.in(dir).job(ctx, "npm", "install", "--offline", "--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock", "--cache", l.path("cache"))
		return steps(l.timing(workNpm, name, install),
			func() error { return os.RemoveAll(filepath.Join(dir, "node_modules")) })
	})
}

// sqlite commits one row at a time, with SQLite's own journal and syncs.
func (l *lab) sqlite(ctx context.Context) error {
	if err := need("sqlite3"); err != nil {
		return err
	}
	empty, err := l.dir("empty")
	if err != nil {
		return err
	}
	const transactions = 1000
	script := "create table log(id integer primary key, line text);\n" +
		strings.Repeat("insert into log(line) values(hex(randomblob(40)));\n", transactions) +
		"select count(*) from log;\n"
	return l.onEach(ctx, empty, filesystems(), func(name, dir string) error {
		sh := l.in(dir)
		sh.stdin = script
		commit := func() error {
			rows, err := sh.output(ctx, "sqlite3", "-bail", "-init", os.DevNull, "db")
			if err == nil && rows != strconv.Itoa(transactions) {
				return fmt.Errorf("the table has %q rows, not %d", rows, transactions)
			}
			return err
		}
		return steps(l.timing(workSQLite, name, commit), func() error { return os.Remove(filepath.Join(dir, "db")) })
	})
}

func writeManifest(dir, name string, dependencies map[string]string) error {
	manifest := map[string]any{"name": name, "version": "1.0.0"}
	if dependencies != nil {
		manifest["dependencies"] = dependencies
	}
	data, err := json.Marshal(manifest)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "package.json"), data, 0o644)
}
