package container

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func TestChangesHaveBothSidesAndAreRestoredInPlace(t *testing.T) {
	check := func(w *world) {
		c := w.start(dockertest.Busybox)
		id, start, before := c.ID(), w.index(c), w.sh(c, dockertest.Describe)
		w.sh(c, "echo one >/etc/motd; rm -r /opt/tool; ln -s nowhere /etc/link; ln -sf sh /bin/ls; chown dev /etc/group")
		first, after := w.index(c), w.sh(c, dockertest.Describe)
		w.equal("the first step", w.diff(start, first), `modified bin/ls "busybox" "sh"
added etc/link "" "nowhere"
modified etc/motd "welcome\n" "one\n"
deleted opt/tool/README "a tool\n" ""
deleted opt/tool/lib/a "a\n" ""
deleted opt/tool/lib/b "b\n" ""
`)
		w.sh(c, "echo two >/etc/motd; mkdir -p /opt/tool/lib; echo new >/opt/tool/lib/a")
		w.equal("the second step", w.diff(first, w.index(c)), `modified etc/motd "one\n" "two\n"
added opt/tool/lib/a "" "new\n"
`)
		w.restore(c, start)
		w.equal("the start", w.sh(c, dockertest.Describe), before)
		w.must(c.Halt(w.ctx))
		w.restore(c, first)
		w.equal("the first step, restored when stopped", w.sh(c, dockertest.Describe), after)
		if c.ID() != id {
			w.Errorf("the container was made again: %q", w.notes)
		}
	}
	eachWay(t, check)
	ways(t, "podman", podman, check)
}

// Random edits are judged by a script inside, which shares nothing with the index.
func TestRandomEditsAndRestores(t *testing.T) {
	t.Parallel()
	for seed, apiOnly := range []bool{false, true} {
		t.Run(fmt.Sprint("apiOnly=", apiOnly), func(t *testing.T) {
			t.Parallel()
			w, random := newWorld(t, docker, apiOnly), rand.New(rand.NewPCG(uint64(seed), 5))
			c := w.start(dockertest.Busybox)
			pick := func(from ...string) string { return from[random.IntN(len(from))] }
			path := func() string { return "/opt/" + pick("tool", "tool/lib", "tool/lib/a", "tool/README", "x", "x/y") }
			layers, texts := []snapshot.Layer{w.index(c)}, []string{w.sh(c, dockertest.Describe)}
			for round := range 6 {
				script := "set +e\n"
				for range 6 {
					edit := pick("rm -rf P", "rm -rf P; mkdir -p P", "rm -rf P; echo R >P", "echo R >>P", "chmod 70R P", "mv P Q", "ln P Q", "chown R P")
					script += strings.NewReplacer("P", path(), "Q", path(), "R", fmt.Sprint(round)).Replace(edit) + "\n"
				}
				w.sh(c, script+"true")
				layers, texts = append(layers, w.index(c)), append(texts, w.sh(c, dockertest.Describe))
				if round%2 == 1 {
					back := random.IntN(len(layers) - 1)
					w.restore(c, layers[back])
					w.equal(fmt.Sprint("state ", back, " after\n", script), w.sh(c, dockertest.Describe), texts[back])
				}
			}
			w.equal("notes", fmt.Sprint(w.notes), "[]")
		})
	}
}

func TestUpperDirectoryShowsAnEditThatKeepsSizeAndTime(t *testing.T) {
	eachEngine(t, func(w *world) {
		c := w.start(dockertest.Busybox)
		start := w.index(c)
		w.sh(c, "echo WELCOME >/etc/motd; touch -r /etc/group /etc/motd")
		w.equal("changes", w.diff(start, w.index(c)), `modified etc/motd "welcome\n" "WELCOME\n"`+"\n")
	})
}

func TestManyFilesAndHardLinks(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, true)
	c := w.start(dockertest.Busybox)
	start := w.index(c)
	w.sh(c, "mkdir /many; for i in $(seq 80); do echo $i >/many/$i; [ $i -gt 20 ] || echo $i >/opt/tool/lib/$i; done; ln /many/1 /many/also")
	full := w.index(c)
	if n := strings.Count(w.diff(start, full), "added "); n != 101 {
		t.Errorf("%d files were added", n)
	}
	w.sh(c, "echo x >/many/7; rm /many/also")
	w.equal("changes", w.diff(full, w.index(c)), "modified many/7 \"7\\n\" \"x\\n\"\ndeleted many/also \"1\\n\" \"\"\n")
	w.restore(c, full)
	w.equal("links", w.sh(c, "stat -c %h /many/1; cat /opt/tool/lib/20"), "2\n20\n")
}

func TestImageWithoutShell(t *testing.T) {
	eachEngine(t, func(w *world) {
		c := w.start(dockertest.NoShell)
		start := w.index(c)
		w.run(c, "cp", "-r", "/opt/tool", "/new")
		w.run(c, "rm", "-r", "/opt", "/tools")
		changed := w.index(c)
		w.restore(c, start)
		w.equal("a restored file", w.run(c, "cat", "/opt/tool/lib/a"), "a\n")
		w.server.Remove(c.ID())
		again, err := w.Revive(w.ctx, w.trees, c.Settings, changed)
		w.must(err)
		w.equal("the container made again", w.diff(changed, w.index(again)), "")
	})
}

func TestUsersContainerIsMadeAgainWithSettingsAndVolumes(t *testing.T) {
	eachEngine(t, func(w *world) {
		name := w.server.Run(w.TB, container.Config{Image: dockertest.Volume, Env: []string{"MODE=test"}}, container.HostConfig{Init: new(true)})
		w.server.Sh(w.TB, name, "echo precious >/data/db; echo mine >/etc/mine; rm /etc/motd")
		c, err := w.Open(w.ctx, w.trees, name)
		w.must(err)
		start := w.index(c)
		const look = "echo $MODE; cat /data/db /etc/mine; ls /etc/motd 2>/dev/null || true"
		w.must(c.Remake(w.ctx, c.Settings, start))
		w.equal("replaced", w.server.Sh(w.TB, name, look), "test\nprecious\nmine\n")
		w.server.Remove(name)
		if err := c.Refresh(w.ctx); !errors.Is(err, ErrGone) {
			w.Fatalf("a removed container: %v", err)
		}
		_, err = w.Revive(w.ctx, w.trees, c.Settings, start)
		w.must(err)
		w.must(w.Sweep(w.ctx, nil))
		w.equal("revived", w.server.Sh(w.TB, name, look), "test\nprecious\nmine\n")
	})
}

func TestContainerStaysIfNoSuccessorCanBeMade(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	name := w.server.Run(t, container.Config{}, container.HostConfig{Init: new(true)})
	w.server.Sh(t, name, "echo mine >/etc/mine")
	c, err := w.Open(w.ctx, w.trees, name)
	w.must(err)
	id, damaged := c.ID(), w.index(c)
	lost := c.Settings
	lost.SetNetwork("nonesuch")
	if err := c.Remake(w.ctx, lost, damaged); err == nil {
		t.Error("it was made on a network that is not there")
	}
	damaged.Files, err = w.trees.Edit(damaged.Files, map[string]snapshot.Entry{
		"a": {Type: snapshot.TypeFile, Size: 100, Content: cas.Sum([]byte("not in the store"))},
	})
	if w.must(err); c.Restore(w.ctx, damaged) == nil {
		t.Error("a file that the store lacks was restored")
	}
	w.equal("the container", w.server.Sh(t, id, "cat /etc/mine"), "mine\n")
}

func TestSelfRemovingContainerKeepsItsVolume(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	name := w.server.Run(t, container.Config{Image: dockertest.Volume}, container.HostConfig{AutoRemove: true, Init: new(true)})
	w.server.Sh(t, name, "echo precious >/data/db")
	c, err := w.Open(w.ctx, w.trees, name)
	w.must(err)
	state := w.index(c)
	// The engine may lose the container while it restarts it.
	if err := c.Halt(w.ctx); !errors.Is(err, ErrGone) {
		w.must(err)
	}
	w.must(c.Remake(w.ctx, c.Settings, state))
	w.equal("the volume", w.server.Sh(t, name, "cat /data/db"), "precious\n")
}

func TestMountsAreNeverReadOrEmptied(t *testing.T) {
	eachWay(t, func(w *world) {
		dir := treetest.WriteDir(w.TB, w.TempDir(), treetest.Files{"keep": "mine"})
		plain := w.start(dockertest.Busybox)
		w.sh(plain, "mkdir -p /run/deep/bound; echo theirs >/run/deep/bound/keep")
		// The target leads through a symlink.
		name := w.server.Run(w.TB, container.Config{}, container.HostConfig{Binds: []string{dir + ":/var/run/deep/bound"}})
		c, err := w.Open(w.ctx, w.trees, name)
		w.must(err)
		start := w.index(c)
		w.sh(c, "echo more >/run/deep/bound/new")
		w.equal("changes", w.diff(start, w.index(c)), "")
		for _, layer := range []snapshot.Layer{w.index(plain), {Image: root(), Files: root()}} {
			w.must(c.Restore(w.ctx, layer))
			w.equal("the bound files", w.sh(c, "cat /run/deep/bound/*"), "minemore\n")
		}
	})
}

func TestCopyOfTheWorkspace(t *testing.T) {
	eachWay(t, func(w *world) {
		c := w.start(dockertest.Busybox)
		c.Settings.Copy = "/opt/work"
		start := w.index(c)
		for _, files := range []treetest.Files{{"a": "1", "d/b": "2"}, {"a": "3", "e/c": "4"}} {
			w.must(c.CopyIn(w.ctx, treetest.Build(w.TB, w.trees, files), "dev", func() error { return nil }))
			w.index(c)
		}
		w.equal("the copy", w.sh(c, "cd /opt/work; ls; stat -c %U . e/c; echo 5 >>a"), "a\ne\ndev\ndev\n")
		w.restore(c, start)
		copied, err := c.Copy()
		w.must(err)
		w.equal("the results", fmt.Sprint(treetest.Read(w.TB, w.trees, copied)), "map[a:35\n e/c:4]")
		w.must(c.RemoveCopy(w.ctx))
		w.equal("what is left", w.sh(c, "ls /opt"), "tool\n")
	})
}
