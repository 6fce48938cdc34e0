package toolenv

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

// newRun makes a home, a source and a sandbox beside each other, with these files.
func newRun(t *testing.T, files ...string) (r Run, top string) {
	t.Helper()
	top = disktest.TempDir(t)
	disktest.Write(t, top, append([]string{"home/", "source/", "sandbox/web/"}, files...)...)
	return Run{
		Command: []string{"make"}, Env: []string{"HOME=" + top + "/home", "PATH=" + top + "/bin"},
		Sandbox: top + "/sandbox", Source: top + "/source", Root: top + "/source",
	}, top
}

func TestPnpmKeepsTheRecordedStore(t *testing.T) {
	for _, file := range []string{
		"skipped: []\nstoreDir: /a b/store/v3\nvirtualStoreDir: .pnpm\n",
		"storeDir: '/a b/store/v10'\r\n",
		"{\n  \"storeDir\": \"/a b/store/v11\",\n  \"virtualStoreDir\": \".pnpm\"\n}",
	} {
		r, _ := newRun(t, "sandbox/web/node_modules/.modules.yaml="+file)
		r.Dir = "web"
		if got := r.PnpmVariables(); !slices.Contains(got, "npm_config_store_dir=/a b/store") {
			t.Errorf("%q: got %q", file, got)
		}
		r.Env = append(r.Env, "NPM_CONFIG_STORE_DIR=/mine")
		if got := r.PnpmVariables(); got != nil {
			t.Errorf("with the user's own store: got %q", got)
		}
	}
}

func TestPnpmIsToldOnlyWhereItMayRun(t *testing.T) {
	for _, c := range []struct {
		command, file   string
		installed, told bool
	}{
		{"make", "sandbox/README=", false, false},
		{"make", "sandbox/README=", true, true},
		{"make", "sandbox/pnpm-lock.yaml=", false, true},
		{"make -C web", "sandbox/web/pnpm-lock.yaml=", false, true},
		{"make", "sandbox/package-lock.json=", true, false},
		{"npm install", "sandbox/README=", true, false},
		{"npx pnpm install", "sandbox/package-lock.json=", false, true},
		{"pnpm -C web install", "sandbox/web/.npmrc=store-dir = /fixed", true, false},
	} {
		r, top := newRun(t, c.file, "bin/pnpm=")
		if c.installed {
			disktest.Must(t, os.Chmod(top+"/bin/pnpm", 0o755))
		}
		r.Command = strings.Fields(c.command)
		got := r.PnpmVariables()
		if slices.Contains(got, "pnpm_config_store_dir="+top+"/home/.local/share/pnpm/store") != c.told {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestBuildWarnings(t *testing.T) {
	for _, c := range []struct{ variable, file, link, want string }{
		{variable: "CARGO_TARGET_DIR=target"},
		{variable: "CARGO_TARGET_DIR=TOP/source/out"},
		{variable: "CARGO_TARGET_DIR=../shared", want: "TOP/shared (CARGO_TARGET_DIR)"},
		{variable: "UV_PROJECT_ENVIRONMENT=TOP/venv", want: "TOP/venv (UV_PROJECT_ENVIRONMENT)"},
		{file: "home/.cargo/config.toml=[build]\ntarget-dir = \"cache\" # shared\n", want: "TOP/home/cache (set in"},
		{file: "home/.cargo/config.toml=[build]\ntarget-dir = \"cache\"\n", variable: "CARGO_TARGET_DIR=target"},
		{file: "sandbox/.cargo/config.toml=[build]\ntarget-dir = 'out'\n"},
		{link: "../home", want: "TOP/home (the symlink build)"},
		{link: "web"},
	} {
		r, top := newRun(t, "sandbox/Cargo.toml=")
		r.Env = append(r.Env, strings.ReplaceAll(c.variable, "TOP", top))
		if c.file != "" {
			disktest.Write(t, top, c.file)
		}
		if c.link != "" {
			disktest.Must(t, os.Symlink(c.link, r.Sandbox+"/build"))
		}
		got := strings.Join(r.BuildWarnings(), "\n")
		if (got == "") != (c.want == "") || !strings.Contains(got, strings.ReplaceAll(c.want, "TOP", top)) {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
