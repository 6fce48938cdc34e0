//go:build linux

package daily

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// installedVar takes the installations to the test's copy that an ordinary user runs.
const installedVar = "SNAPFS_TEST_INSTALLED"

// The programs are those built for the other tests, unless SNAPFS_TEST_CLONE is
// set: then make builds them in a clone of the repository, which takes minutes.
const install = `
if [ -n "${SNAPFS_TEST_CLONE-}" ]; then
	git clone -q "file://$(git rev-parse --show-toplevel)" $OUT/clone
	cd $OUT/clone
	make -s install PREFIX=$OUT/make BIN=$OUT/built SHARE=$OUT/share
	BIN=$OUT/built
else
	make -s -o build install PREFIX=$OUT/make BIN=$BIN SHARE=$OUT/share
fi
scripts/package.sh $BIN $OUT/share linux $ARCH v1.2.3-4-gabc $OUT/dist
dpkg-deb -x $OUT/dist/snapfs_1.2.3+4+gabc_$ARCH.deb $OUT/deb
mkdir $OUT/archive
tar -C $OUT/archive --strip-components=1 -xf $OUT/dist/snapfs-v1.2.3-4-gabc-linux-$ARCH.tar.gz

for page in $OUT/share/man/man1/*; do
	grep -q '^.SH EXAMPLES' $page || echo "$page: its --help has no example"
done
cat $OUT/share/man/man1/* | groff -man -ww -z
cp -al $OUT/make $OUT/again
make -s uninstall PREFIX=$OUT/again
find $OUT/again -type f
rm -rf $OUT/clone $OUT/built $OUT/share
`

func TestInstallations(t *testing.T) {
	if os.Getenv(installedVar) == "" {
		for program, pkg := range map[string]string{"make": "make", "dpkg-deb": "dpkg", "groff": "groff-base"} {
			testenv.Program(t, program, pkg)
		}
		dir := disktest.TempDir(t)
		// The test's own directory above it is closed to other users too.
		disktest.Must(t, os.Chmod(filepath.Dir(dir), 0o755))
		disktest.Must(t, os.Chmod(dir, 0o755))
		cmd := exec.Command("bash", "-euc", install)
		cmd.Dir, cmd.Env = "../..", append(os.Environ(), "MAKEFLAGS=", "OUT="+dir, "BIN="+programs(), "ARCH="+runtime.GOARCH)
		if out, err := cmd.CombinedOutput(); err != nil || len(out) > 0 {
			t.Fatalf("%v\n%s", err, out)
		}
		t.Setenv(installedVar, dir)
	}
	clitest.AsUser(t, func(t *testing.T) {
		for _, prefix := range []string{"make", "deb/usr", "archive"} {
			t.Run(strings.TrimSuffix(prefix, "/usr"), func(t *testing.T) {
				t.Parallel()
				tryInstalled(t, filepath.Join(os.Getenv(installedVar), prefix))
			})
		}
	})
}

func tryInstalled(t *testing.T, prefix string) {
	w := clitest.New(t)
	disktest.Write(t, w.Source, "a=1\n")
	w = w.In(w.Source).With("PREFIX="+prefix, "PATH="+prefix+"/bin:/usr/bin:/bin")
	equal(t, w.Sh(`snapfs run -- sh -c 'echo 2 >a'; cat a; snapfs commit >/dev/null; cat a
		readlink /proc/$(snapfs daemon status --json | grep -o '"pid":[0-9]*' | cut -d: -f2)/exe
		cd $PREFIX/share
		ls man/man1/snapfs.1* man/man1/snapfs-hook-install.1* zsh/*/_snapfs fish/*/snapfs.fish >/dev/null
		source bash-completion/completions/snapfs; complete -p snapfs | grep -c __start_snapfs
		snapfs review -s nonesuch 2>&1 | grep -c 'no sandbox' || true`),
		"1", "2", prefix+"/bin/snapfsd", "1", "1")
}
