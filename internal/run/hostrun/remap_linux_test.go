package hostrun

import (
	"net"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestRemap(t *testing.T) {
	asEachUser(t, func(w *world) {
		spec := w.spec()
		spec.Dir = "sub"
		w.want(w.runner(spec)+` sh -c 'pwd -P; printenv PWD; echo new >$SOURCE/f'; cat $SOURCE/f $SANDBOX/f`,
			w.source+"/sub\n"+w.source+"/sub\nreal\nnew")
		w.want(w.runner(Spec{Sandbox: w.sandbox})+` sh -c 'pwd; cat $SOURCE/f'`, w.sandbox+"\nreal")
		const who = `sh -c 'id -u; id -g; grep -E "^Cap(Inh|Prm|Eff|Amb)" /proc/self/status'`
		w.want("$RUN "+who, w.sh(who))
		w.sh(`mkdir other; echo other >other/f`)
		w.want(`$RUN `+w.runner(Spec{Sandbox: w.root + "/other", Source: w.source})+` cat f; $RUN $RUN cat f`, "other\nnew")
	})
}

func TestStoreAndSandboxInsideTheSource(t *testing.T) {
	asEachUser(t, func(w *world) {
		w.sh(`mv $STORE $SOURCE/store`)
		run := w.runner(Spec{Sandbox: w.source + "/store/mnt/box", Source: w.source, Reachable: []string{"STORE"}})
		w.want(`STORE=$SOURCE/store; `+run+` sh -c 'ls; cat $STORE/key'`, "f\nsub\nsecret")
		w.want(`STORE=$SOURCE/store; `+run+` `+run+` sh -c 'cat f $STORE/key'`, "boxed\nsecret")
		confined := Spec{Sandbox: w.source + "/store/mnt/box", Source: w.source, Confine: &Confinement{Hidden: []string{w.source + "/store"}}}
		w.want(w.runner(confined)+` sh -c 'touch g; ls'`, "f\ng\nsub")
	})
}

func TestLikeAShell(t *testing.T) {
	asEachUser(t, func(w *world) {
		w.sh(`cd $SANDBOX; echo 'echo plain $1' >sub/plain; echo '#!/no/such' >lost; printf '\0\0' >binary; chmod +x sub/plain lost binary`)
		w.want(`PATH=$SOURCE/sub:$PATH $RUN plain arg`, "plain arg")
		w.want(`for c in absent ./absent ./lost ./f ./sub ./binary ""; do $RUN "$c" 2>/dev/null; echo -n "$? "; done`, "127 127 127 126 126 126 127")
		w.want(`$RUN sh -c 'exit 3'; echo $?; $RUN sh -c 'kill -9 $$'; echo $?`, "3\n137")
		w.want(`$RUN ls /proc/self/fd`, w.sh(`ls /proc/self/fd`))
		w.want(`$RUN sh -c 'cat <&3; cat <&5; cat $0' <(echo c) 3<<<a 5<<<b`, "a\nb\nc")
		w.want(`ulimit -Sn 321; $RUN sh -c 'ulimit -Sn'`, "321")
		const masks = `grep -E '^Sig(Ign|Blk)' /proc/self/status`
		w.want(`trap '' HUP INT TSTP TTOU; $RUN `+masks, w.sh(`trap '' HUP INT TSTP TTOU; `+masks))
		w.want(`$RUN yes | head -1; echo ${PIPESTATUS[0]}`, "y\n141")
		w.want(`$RUN printf %s $'\xff' | od -An -tx1`, "ff")
	})
}

func TestRefusalsNameTheWayOut(t *testing.T) {
	testenv.Program(t, "unshare", "util-linux")
	asEachUser(t, func(w *world) {
		// The limit is that of a namespace made for this test alone.
		const limited = `unshare -Ur sh -c 'echo 0 >/proc/sys/user/max_mnt_namespaces; exec "$@"' - `
		confined := Spec{Sandbox: w.sandbox, Confine: &Confinement{}}
		for run, want := range map[string]string{"$RUN": "--no-remap", w.runner(confined): "--confine"} {
			if got := w.sh(limited + run + ` echo started; echo $?`); !strings.Contains(got, want) || !strings.HasSuffix(got, ")\n125") {
				w.Errorf("got %q, want a refusal that names %s", got, want)
			}
		}
		w.want(limited+w.runner(Spec{Sandbox: w.sandbox})+` cat f`, "boxed")
	})
}

func TestConfine(t *testing.T) {
	asEachUser(t, func(w *world) {
		parent := "/run"
		if os.Geteuid() != 0 {
			parent = os.Getenv("HOME")
		}
		outside := w.tempDir(parent)
		w.sh(`cd ` + outside + `; mkdir allowed tmp; touch file`)
		listener, err := net.Listen("unix", w.store+"/sock")
		w.must(err)
		defer func() { _ = listener.Close() }()
		w.must(os.Chmod(w.store+"/sock", 0o777))
		// The client stands in the store and holds it open.
		setup := `export OUT=` + outside + ` TMPDIR=` + outside + `/tmp; cd $STORE; exec 8<$STORE; `
		reaches := []string{
			`touch $OUT/new`, `echo >>$OUT/file`, `chmod 600 $OUT/file`, `cat $STORE/key`, `touch $STORE/new`,
			`$SELF connect $STORE/sock`, `cat /proc/self/fd/8/key`,
		}
		for _, script := range reaches {
			w.sh(setup + `$RUN sh -c '` + script + `'`)
		}
		refused := append(slices.Clone(reaches),
			`cat /proc/$CLIENT/cwd/key`, `cat /proc/$CLIENT/fd/8/key`, `cat /proc/$PPID/fd/8/key`,
			`$SELF connect /proc/$CLIENT/root$STORE/sock`, `echo >>/proc/$CLIENT/root$SOURCE/f`,
			`umount -l $STORE`, `umount -l $SOURCE`, `mv $ROOT/up $ROOT/away`, `mv $STORE $ROOT/away`)
		for _, source := range []string{w.source, ""} {
			run := setup + w.runner(Spec{Sandbox: w.sandbox, Source: source, Confine: &Confinement{
				Writable: []string{outside + "/allowed"}, ReadOnly: []string{w.source}, Hidden: []string{w.store},
			}})
			var script strings.Builder
			for _, s := range refused {
				script.WriteString("(" + s + ") 2>/dev/null && echo \"allowed: " + strings.ReplaceAll(s, "$", "") + "\"\n")
			}
			w.want(run+` sh -c '`+script.String()+`(echo x >$SOURCE/f) 2>/dev/null; echo done'; cat $SOURCE/f`, "done\nreal")
			w.want(run+` sh -ec 'touch a $SANDBOX/b $OUT/allowed/c $TMPDIR/d $ROOT/e; ln -f a sub/a; rm b
				echo >/dev/null; echo ok >/dev/stdout' >$OUT/log; cat $OUT/log`, "ok")
		}
	})
}

func TestNoCommandStartsInABareMountPoint(t *testing.T) {
	t.Parallel()
	w := newWorld(t, nil)
	for _, source := range []string{w.source, ""} {
		spec := w.library("touch stray")
		spec.Source, spec.Mounted = source, true
		if _, err := Run(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "no longer mounted") {
			t.Errorf("got %v, want a refusal", err)
		}
	}
	w.want("test -e $SANDBOX/stray || echo none", "none")
}
