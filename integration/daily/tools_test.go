//go:build linux

package daily

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

// asOtherUser has script run by the user with id 1, in a mount namespace where root
// has first run prepare, and where /etc can be changed unseen. The usual user of
// these tests, nobody, would not do: in a user namespace root's files look like its own.
func asOtherUser(w *clitest.World, prepare, script string) string {
	return w.With("PREPARE="+prepare, "SCRIPT="+script).Sh(`
		chown -R 1:1 $WORK
		unshare -m bash -euc '
			mount -t tmpfs -o mode=755 scratch /mnt
			mkdir /mnt/upper /mnt/work
			mount -t overlay -o lowerdir=/etc,upperdir=/mnt/upper,workdir=/mnt/work overlay /etc
			mknod -m 666 /mnt/fuse c 10 229
			mount --bind /mnt/fuse /dev/fuse
			eval "$PREPARE"
			cd $P
			export SNAPFS_STORE=$T/store
			setpriv --reuid 1 --regid 1 --clear-groups bash -euc "trap \"snapfs daemon stop >/dev/null 2>&1\" EXIT; $SCRIPT"'`)
}

func TestSSHWorksForAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	testenv.Program(t, "ssh", "openssh-client")
	out := asOtherUser(clitest.New(t), `
		mount -t tmpfs -o mode=755 ssh /etc/ssh
		cd /etc/ssh
		mkdir ssh_config.d
		echo 'Include /etc/ssh/ssh_config.d/*.conf' >ssh_config
		printf 'Port 2201\nInclude nested\n' >ssh_config.d/plain.conf
		echo 'User nested' >nested
		echo 'ConnectTimeout 7' >/mnt/linked
		ln -s /mnt/linked ssh_config.d/linked.conf
		chmod -R go=rX . /mnt/linked
		mkdir -m 777 /mnt/later
		echo 'Include /mnt/later/*' >>ssh_config
		echo 'Port 1' >/mnt/later/.theirs
		chown 2 /mnt/later/.theirs`, `
		for flags in '' --confine; do
			snapfs run $flags -- ssh -G x 2>&1 | grep -E '^(port|user|connecttimeout) |Bad|warning' | sort | xargs
		done
		snapfs run -- sh -c 'chmod u+w /etc/ssh/nested 2>/dev/null || echo read-only'
		mv /mnt/later/.theirs /mnt/later/theirs
		snapfs run -- ssh -G x 2>&1 | grep -o 'Bad owner.*theirs'`)
	const settings = "connecttimeout 7 port 2201 user nested"
	equal(t, out, settings, settings, "read-only", "Bad owner or permissions on /mnt/later/theirs")
}

func TestCargoBuildsOutsideAreWarnedOf(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "cargo", "cargo")
	w := clitest.New(t)
	disktest.Write(t, w.Source, "Cargo.toml=[package]\nname = \"app\"\nversion = \"1.0.0\"\n", "src/main.rs=fn main() { println!(\"kept\"); }\n")
	w = w.In(w.Source).With("CARGO_NET_OFFLINE=true", "RUSTUP_HOME="+cmp.Or(os.Getenv("RUSTUP_HOME"), os.Getenv("HOME")+"/.rustup"))
	const edit = "sed -i s/kept/discarded/ src/main.rs; cargo run -q"

	outside := w.With("CARGO_TARGET_DIR=" + w.Outside + "/target")
	r := outside.Try("snapfs", "run", "--", "sh", "-c", edit)
	contains(t, r.Stdout, "discarded")
	contains(t, r.Stderr, "warning: the build directory "+w.Outside+"/target (CARGO_TARGET_DIR) is outside the project")
	w.Snapfs("rollback")

	// With the directory inside, as the guide advises, a rollback takes the build along.
	r = outside.Try("snapfs", "run", "-e", "CARGO_TARGET_DIR=target", "--", "sh", "-c", edit)
	equal(t, r.Stdout+r.Stderr, "discarded\n")
	w.Snapfs("rollback")
	equal(t, outside.Snapfs("run", "-e", "CARGO_TARGET_DIR=target", "--", "cargo", "run", "-q"), "kept")
}

func TestShellShowsItsSandbox(t *testing.T) {
	t.Parallel()
	// Each start-up file defines mine, and sets a prompt in the way that themes do.
	for shell, files := range map[string][]string{
		"bash": {".bashrc=mine() { echo kept-$1; }\nPROMPT_COMMAND='PS1=\"own$?> \"'\n"},
		"zsh": {
			".zshenv=ZDOTDIR=~/zsh\nskip_global_compinit=1\n",
			"zsh/.zshrc=mine() { echo kept-$1 }\ntheme() { PS1='own%?> ' }\nprecmd_functions+=(theme)\n",
		},
		"fish": {
			".config/fish/config.fish=function mine; echo kept-$argv; end\n",
			".config/fish/functions/fish_prompt.fish=function fish_prompt; echo \"own$status> \"; end\n",
			".local/share/fish/generated_completions/", ".cache/fish/generated_completions/",
		},
		"sh": {".shrc=mine() { echo kept-$1; }\nPS1='own$?> '\n"},
	} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			disktest.Write(t, w.Root+"/home", files...)
			w = w.In(w.Source).With("SHELL="+testenv.Program(t, shell, shell), "ENV=$HOME/.shrc", "TERM=dumb")
			out := w.Sh(`printf 'mine file\nsh -c "exit 7"\nenv | grep -c snapfs-shel[l]\nexit 0\n' |
				SHELL=/bin/sh script -qec "stty cols 200 rows 50; SHELL=$SHELL snapfs run" /dev/null`)
			// grep fails, since nothing that leads to snapfs's start-up files is handed on.
			contains(t, out, "(snapfs:p) own0>", "kept-file", "(snapfs:p) own7>", "(snapfs:p) own1>")
			if strings.Contains(out, "(snapfs:p) (snapfs:p)") {
				t.Errorf("the mark is repeated:\n%s", out)
			}
			if left, _ := filepath.Glob(w.Root + "/tmp/snapfs-shell-*"); len(left) > 0 {
				t.Errorf("%q are left", left)
			}
		})
	}
}
