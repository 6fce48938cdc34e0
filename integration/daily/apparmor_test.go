//go:build linux

package daily

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/sys/apparmor"
	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// No test here loads a profile into the kernel.
const compile = "apparmor_parser --skip-kernel-load --skip-cache --quiet"

// parserWorld is a world with apparmor_parser. modern says that it knows the rule
// userns, as from version 4.
func parserWorld(t *testing.T) (w *clitest.World, modern bool) {
	t.Helper()
	testenv.Program(t, "apparmor_parser", "apparmor")
	w = clitest.New(t)
	version := w.Sh("apparmor_parser --version | grep -o '[0-9]*' | sed -n 1p")
	return w, version != "2" && version != "3"
}

func TestPackageInstallsItsProfileWhereItCompiles(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "dpkg-deb", "dpkg")
	w, modern := parserWorld(t)
	scripts, err := filepath.Abs("../../scripts")
	disktest.Must(t, err)
	disktest.Write(t, w.Outside, "bin/snapfs=", "bin/snapfsd=", "bin/snapfs-review=", "share/zsh/site-functions/", "share/man/man1/snapfs.1=")
	w = w.In(w.Outside).With("SCRIPTS="+scripts, "DPKG_ROOT="+w.Outside+"/root")
	w.Sh("$SCRIPTS/package.sh bin share linux " + runtime.GOARCH + " v1 dist; dpkg-deb -R dist/*.deb root")

	const shipped = "root/usr/share/snapfs/apparmor/snapfs"
	equal(t, w.Sh("grep -v '^#' "+shipped), apparmor.Profile("/usr/bin")...)
	if modern {
		w.Sh(compile + " " + shipped)
	} else {
		w.Sh("grep -v -e ^abi -e userns, " + shipped + " | " + compile)
	}
	w.Sh("root/DEBIAN/postinst configure")
	if _, err := os.Stat(w.Outside + "/root/etc/apparmor.d/snapfs"); (err == nil) != modern {
		t.Fatalf("with a parser that knows userns (%v), looking for the profile gave %v", modern, err)
	}
	w.Sh("root/DEBIAN/postrm remove; test ! -e root/etc/apparmor.d/snapfs")
}

func TestAppArmorFixesCompile(t *testing.T) {
	t.Parallel()
	w, modern := parserWorld(t)
	// Each fix prints its rules into a pipe to sudo, which is left out here.
	rules := func(fix string) string {
		printing, _, _ := strings.Cut(fix, " | sudo ")
		return printing
	}
	const odd = `/srv/it's a "dir" [1] {a,b} @{x}*`
	w.Sh("{ echo 'profile fusermount3 {'; " + rules(apparmor.AllowMounts(odd)) + "; echo '}'; } | " + compile)
	filter := "cat"
	if !modern {
		filter = "grep -v -e ^abi -e userns,"
	}
	w.Sh(rules(apparmor.AllowNamespaces(odd)) + " | " + filter + " | " + compile)
}

// Ubuntu's refusals are imitated: by a fusermount3 that fails as the confined one
// does, and by a root directory from which the kernel allows no user namespace.
func TestDoctorPrintsUbuntusFixes(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	w := clitest.New(t)
	disktest.Write(t, w.Outside, "bin/fusermount3=#!/bin/sh\necho 'fusermount3: mount failed: Permission denied' >&2\nexit 1\n")
	w = w.With("DOCKER_HOST=unix://" + w.Root + "/engine.sock")
	out := asOtherUser(w, `
		chmod +x $T/bin/fusermount3
		mkdir -p /etc/apparmor.d
		touch /etc/apparmor.d/fusermount3
		mount -t tmpfs -o mode=755 settings /proc/sys/kernel
		echo 1 >/proc/sys/kernel/apparmor_restrict_unprivileged_userns
		mkdir /mnt/root
		mount --rbind / /mnt/root
		setpriv() { chroot /mnt/root setpriv "$@"; }`, `
		cd $P
		snapfs run -- true 2>&1 || true
		snapfs daemon stop >/dev/null
		PATH=$T/bin:$PATH snapfs --store $T/other doctor 2>&1 || true
		ls -A $T`)
	bin, err := filepath.EvalSymlinks(programs())
	disktest.Must(t, err)
	contains(t, out, `" prints the fix`,
		"fail  fuse", "AppArmor's profile of fusermount3", apparmor.AllowMounts(w.Outside),
		"warn  namespaces", apparmor.AllowNamespaces(bin))
	if !strings.HasSuffix(out, "\nbin\nstore") {
		t.Fatalf("doctor left something:\n%s", out)
	}
}
