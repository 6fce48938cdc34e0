package hostrun

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// ExtraEnv returns the variables to add to env so that tools work in the sandbox
// as they do in its source.
//
// pnpm picks its store by filesystem, and refuses to touch a node_modules that
// was installed from another store. So it is told the one recorded there, unless
// env names a store already.
func ExtraEnv(sandboxDir string, env []string) []string {
	// pnpm 11 reads only the second.
	names := []string{"npm_config_store_dir", "pnpm_config_store_dir"}
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(names, strings.ToLower(name)) {
			return nil
		}
	}
	store := pnpmStore(filepath.Join(sandboxDir, "node_modules", ".modules.yaml"))
	if !filepath.IsAbs(store) || strings.ContainsRune(store, 0) {
		return nil
	}
	// pnpm appends the version of its layout itself.
	if version, ok := strings.CutPrefix(filepath.Base(store), "v"); ok {
		if _, err := strconv.Atoi(version); err == nil {
			store = filepath.Dir(store)
		}
	}
	return []string{names[0] + "=" + store, names[1] + "=" + store}
}

// pnpmStore reads storeDir from a file that is YAML or, from newer versions, indented JSON.
func pnpmStore(path string) string {
	// The file is the sandbox's, so it may be a FIFO or endless.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return ""
	}
	defer func() { _ = f.Close() }()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	data, _ := io.ReadAll(io.LimitReader(f, 16<<20))
	for line := range strings.Lines(string(data)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value = strings.TrimSpace(value)
		switch {
		case key != "storeDir" && key != `"storeDir"`:
		case strings.HasPrefix(value, `"`):
			value, _ = strconv.Unquote(strings.TrimSuffix(value, ","))
			return value
		case strings.HasPrefix(value, "'"):
			return strings.ReplaceAll(strings.TrimSuffix(value[1:], "'"), "''", "'")
		default:
			return value
		}
	}
	return ""
}
