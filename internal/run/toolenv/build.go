package toolenv

import (
	"os"
	"path/filepath"

	"github.com/snapfs-go/snapfs/internal/sys/abspath"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
)

// buildVariables name directories whose tools go by files' times, or by nothing, to
// tell whether what is there is current. Caches that go by content are safe to share.
var buildVariables = []string{
	"CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR",
	"DUNE_BUILD_DIR", "KBUILD_OUTPUT", "MIX_BUILD_PATH", "MIX_BUILD_ROOT", "UV_PROJECT_ENVIRONMENT",
}

// BuildWarnings has a warning for each build directory that lies outside the sandbox.
// What is built there outlives a rollback, and passes for a build of the real files.
func (r Run) BuildWarnings() (warnings []string) {
	warn := func(path, origin, wayOut string) {
		if outside, ok := r.outside(path); ok {
			warnings = append(warnings, phrase.Sprintf("warning: the build directory %s (%s) is outside the project, "+
				"so builds of changes that you discard stay there and may run later; %s", phrase.Quote(outside), origin, wayOut))
		}
	}
	for _, variable := range buildVariables {
		if dir := r.Env.Get(variable); dir != "" {
			warn(within(filepath.Join(r.Root, r.Dir), dir), variable, "unset it for this command")
		}
	}
	dirs := r.workDirs()
	if crate, found := r.find(dirs, "Cargo.toml"); found && r.Env.Get("CARGO_TARGET_DIR")+r.Env.Get("CARGO_BUILD_TARGET_DIR") == "" {
		if dir, file := r.cargoTarget(crate); dir != "" {
			warn(dir, "set in "+phrase.Quote(file), "add -e CARGO_TARGET_DIR=target")
		}
	}
	for _, dir := range dirs {
		for _, name := range []string{"build", "target"} {
			link := filepath.Join(dir, name)
			if target, err := os.Readlink(filepath.Join(r.Sandbox, link)); err == nil {
				warn(within(filepath.Join(r.Root, dir), target), "the symlink "+phrase.Quote(link), "replace that by a directory")
			}
		}
	}
	return warnings
}

// cargoTarget returns the target directory that Cargo's settings give a crate, if they
// do, and the file that says so.
func (r Run) cargoTarget(crate string) (dir, file string) {
	var configs []string
	for above := filepath.Join(r.Root, crate); above != "/"; above = filepath.Dir(above) {
		configs = append(configs, filepath.Join(above, ".cargo"))
	}
	for _, config := range append(configs, r.dirFrom("CARGO_HOME", ".cargo")) {
		for _, name := range []string{"config", "config.toml"} {
			file = filepath.Join(config, name)
			if dir = setting(r.fromHere(file), "target-dir", "build.target-dir"); dir != "" {
				return within(filepath.Dir(config), dir), file
			}
		}
	}
	return "", ""
}

// fromHere turns a path as the command sees it into one for this process.
func (r Run) fromHere(path string) string {
	if below, ok := abspath.Below(r.Root, path); ok {
		return filepath.Join(r.Sandbox, below)
	}
	return path
}

// outside reports whether a path, as the command sees it, leads out of the sandbox,
// and where to.
func (r Run) outside(path string) (string, bool) {
	resolved := resolveWhole(r.fromHere(path))
	for _, inside := range []string{r.Sandbox, r.Root} {
		if abspath.Within(resolved, resolveWhole(inside)) {
			return "", false
		}
	}
	return resolved, true
}

// within returns path, which is relative to dir unless it is absolute.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// resolveWhole is resolve with the two parts of its result joined again.
func resolveWhole(path string) string {
	existing, rest := resolve(path)
	return filepath.Join(existing, rest)
}
