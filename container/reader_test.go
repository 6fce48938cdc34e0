package container

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"os/exec"
	"reflect"
	"strings"
	"testing"

	"github.com/docker/docker/api/types/container"

	"github.com/snapfs-go/snapfs/internal/testutil/dockertest"
)

func TestReaderFindsWhatRootFinds(t *testing.T) {
	eachEngine(t, func(w *world) {
		other := newWorld(w.TB, w.server, false)
		other.direct = false
		own := w.start(dockertest.Busybox)
		read, err := other.Open(other.ctx, other.trees, own.ID())
		w.must(err)
		for _, script := range []string{
			"echo one >/etc/motd; chown dev /etc/group; ln /etc/motd /also; mkfifo /pipe; head -c 3000000 /dev/urandom >/large",
			"rm -r /opt/tool; mkdir -p /opt/tool/lib; echo b >/opt/tool/lib/b; chmod 0 /opt/tool/lib /large; touch \"/$(printf 'a\\377')\"",
			"rm -r /also /opt; echo ONE >/etc/motd",
		} {
			w.sh(own, script)
			// The stores are separate, so equal trees that can be read in full have come whole.
			got, want := other.index(read), w.index(own)
			if got != want {
				w.Errorf("after %s the reader found\n%+v\nand root\n%+v", script, got, want)
			}
			start := want
			start.Files = start.Image
			w.equal("the changes", other.diff(start, got), w.diff(start, want))
		}
		if len(other.notes) > 0 || len(other.readers.idle) != 1 {
			w.Errorf("%d readers, and the notes %q", len(other.readers.idle), other.notes)
		}
	})
}

func TestWithoutAReaderTheEngineIsAskedWithAWarning(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	// Taken for rootless, the engine is not asked for the capability that its reader needs.
	w.direct, w.rootless = false, true
	c := w.start(dockertest.Busybox)
	start := w.index(c)
	w.sh(c, "echo one >/etc/motd")
	w.equal("changes", w.diff(start, w.index(c)), `modified etc/motd "welcome\n" "one\n"`+"\n")
	if len(w.notes) != 1 || !strings.Contains(w.notes[0], "misses some") || !strings.Contains(w.notes[0], "attributes of overlayfs") {
		t.Errorf("the notes: %q", w.notes)
	}
}

// A runner that is built with cgo is like the system's cat.
func TestDynamicProgramRunsInAnImageWithoutLibraries(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	cat := exec.Command("cat")
	in, err := cat.StdinPipe()
	w.must(err)
	out, err := cat.StdoutPipe()
	w.must(err)
	w.must(cat.Start())
	// Once it answers, it has loaded its libraries.
	fmt.Fprint(in, "x")
	_, err = out.Read(make([]byte, 1))
	w.must(err)
	var archive bytes.Buffer
	files := tar.NewWriter(&archive)
	w.must(archiveProcess(files, fmt.Sprint("/proc/", cat.Process.Pid), "/cat"))
	w.must(files.Close())
	in.Close()
	w.must(cat.Wait())

	c := w.start(dockertest.Busybox)
	w.must(w.api.CopyToContainer(w.ctx, c.ID(), "/", &archive, container.CopyToContainerOptions{}))
	w.equal("its output", w.sh(c, "LD_LIBRARY_PATH="+libraryDir+" /cat /etc/motd"), "welcome\n")
}

func TestParseOverlay(t *testing.T) {
	for options, want := range map[string]overlay{
		`rw,lowerdir=/s/2/fs:/s/1/fs,upperdir=/s/3/fs,workdir=/s/3/work,userxattr`: {"/s/3/fs", []string{"/s/2/fs", "/s/1/fs"}},
		`rw,lowerdir=2/fs:1/fs,upperdir=/my\040s/3/fs`:                             {"/my s/3/fs", []string{"/my s/2/fs", "/my s/1/fs"}},
		`rw,lowerdir+=/s/2/fs,lowerdir+=/s/1/fs,upperdir=/s/3/fs`:                  {"/s/3/fs", []string{"/s/2/fs", "/s/1/fs"}},
		``: {},
	} {
		if got := parseOverlay(options); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %q", options, got)
		}
	}
}

// Under containerd's image store, the engine's answer does not name the directories.
func TestLayersAreFoundInTheTableOfMounts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, docker, false)
	c := w.start(dockertest.Busybox)
	named, err := c.findOverlay(w.ctx)
	w.must(err)
	w.driver = "overlayfs"
	found, err := c.findOverlay(w.ctx)
	if err != nil || found.Upper != named.Upper || len(found.Lower) != len(named.Lower) {
		t.Errorf("found %+v, %v; the engine names %+v", found, err, named)
	}

	// Docker's own drivers mount a stopped container under another name.
	w.must(w.api.ContainerStop(w.ctx, c.ID(), container.StopOptions{Timeout: new(0)}))
	w.must(c.Refresh(w.ctx))
	for _, driver := range []string{"overlayfs", "zfs"} {
		w.driver = driver
		if found, err := c.findOverlay(w.ctx); !errors.Is(err, errNoDirectory) {
			t.Errorf("a stopped container under %s: %+v, %v", driver, found, err)
		}
	}
}
