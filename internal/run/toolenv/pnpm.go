package toolenv

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/internal/run/cmdwords"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/sys/dirfd"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
)

// pnpmVariables name pnpm's store. From version 11 it reads only the second.
var pnpmVariables = []string{"npm_config_store_dir", "pnpm_config_store_dir"}

// PnpmVariables returns the variables that make pnpm use the store that it would use
// in the source.
//
// pnpm keeps a store on each filesystem, and a sandbox is a filesystem of its own. Left
// alone, pnpm would make a store inside the project, and then in the source refuse to
// touch a node_modules that came from there.
func (r Run) PnpmVariables() []string {
	if r.Source == "" || r.Source == r.Sandbox {
		return nil
	}
	dirs := r.workDirs()
	if !r.mayRunPnpm(dirs) {
		return nil
	}
	store := r.pnpmStore(dirs)
	if !filepath.IsAbs(store) || strings.ContainsRune(store, 0) {
		return nil
	}
	return []string{pnpmVariables[0] + "=" + store, pnpmVariables[1] + "=" + store}
}

// mayRunPnpm is needed because npm warns of pnpm's variable, which it does not know.
func (r Run) mayRunPnpm(dirs []string) bool {
	names := func(programs ...string) bool {
		return slices.ContainsFunc(cmdwords.Words(r.Command), func(word string) bool {
			return slices.Contains(programs, filepath.Base(word))
		})
	}
	if _, found := r.find(dirs, "pnpm-lock.yaml", "pnpm-workspace.yaml", "node_modules/.modules.yaml"); found || names("pnpm", "pnpx") {
		return true
	}
	if _, found := r.find(dirs, "package-lock.json"); found || names("npm", "npx") {
		return false
	}
	return slices.ContainsFunc(filepath.SplitList(r.Env.Get("PATH")), func(dir string) bool {
		return unix.Access(filepath.Join(dir, "pnpm"), unix.X_OK) == nil
	})
}

// pnpmStore returns "" if pnpm needs no telling.
func (r Run) pnpmStore(dirs []string) string {
	configured := r.configuredPnpmStore(dirs)
	// A store that begins with ~/ is only a wish: pnpm still looks at the filesystem.
	inHome, isWish := strings.CutPrefix(configured, "~/")
	if configured != "" && !isWish {
		return ""
	}
	for _, dir := range dirs {
		if store := setting(filepath.Join(r.Sandbox, dir, "node_modules/.modules.yaml"), "storeDir"); store != "" {
			return withoutLayoutVersion(store)
		}
	}
	home := r.Env.Get("PNPM_HOME")
	if home == "" {
		home = filepath.Join(r.dirFrom("XDG_DATA_HOME", ".local/share"), "pnpm")
	}
	wished := filepath.Join(home, "store")
	if isWish {
		wished = filepath.Join(r.Env.Get("HOME"), inHome)
	}
	pkg, _ := r.find(dirs, "pnpm-workspace.yaml", "package.json")
	return storeNear(r.Source, pkg, wished)
}

// configuredPnpmStore returns the store that the user has chosen, if any.
func (r Run) configuredPnpmStore(dirs []string) string {
	for _, variable := range slices.Backward(r.Env) {
		name, value, _ := strings.Cut(variable, "=")
		if value != "" && slices.Contains(pnpmVariables, strings.ToLower(name)) {
			return value
		}
	}
	var files []string
	for _, dir := range dirs {
		files = append(files, filepath.Join(r.Sandbox, dir, "pnpm-workspace.yaml"), filepath.Join(r.Sandbox, dir, ".npmrc"))
	}
	config := filepath.Join(r.dirFrom("XDG_CONFIG_HOME", ".config"), "pnpm")
	files = append(files, r.dirFrom("NPM_CONFIG_USERCONFIG", ".npmrc"), config+"/config.yaml", config+"/rc")
	for _, file := range files {
		if store := setting(file, "store-dir", "storeDir"); store != "" {
			return store
		}
	}
	return ""
}

// withoutLayoutVersion drops a last element such as v10, which pnpm appends itself.
func withoutLayoutVersion(store string) string {
	version, ok := strings.CutPrefix(filepath.Base(store), "v")
	if _, err := strconv.Atoi(version); ok && err == nil {
		return filepath.Dir(store)
	}
	return store
}

// storeNear returns the store that pnpm picks for the package at pkg in source. That
// is wished if files can be hard-linked from there. Otherwise it lies in the topmost
// directory from which they can, unless that is the package itself.
func storeNear(source, pkg, wished string) string {
	table, _ := mounttab.Own() // Without it, the devices alone decide.
	own := linkDomainOf(table, source)
	if existing, _ := resolve(wished); linkDomainOf(table, existing) == own {
		return wished
	}
	top := source
	for dir := source; dir != "/"; {
		dir = filepath.Dir(dir)
		if linkDomainOf(table, dir) == own && unix.Access(dir, unix.W_OK) == nil {
			top = dir
		}
	}
	if top == source && pkg == "" {
		return wished
	}
	return filepath.Join(top, ".pnpm-store")
}

// linkDomain is equal for two directories if a hard link can join them.
type linkDomain struct {
	mountPoint string
	device     uint64
}

func linkDomainOf(table []mounttab.Mount, dir string) (domain linkDomain) {
	for _, m := range table {
		if abspath.Within(dir, m.Point) && len(m.Point) > len(domain.mountPoint) {
			domain.mountPoint = m.Point
		}
	}
	var st unix.Stat_t
	if unix.Stat(dir, &st) == nil {
		domain.device = dirfd.Device(&st)
	}
	return domain
}
