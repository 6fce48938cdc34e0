package dockertest

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/docker/docker/api/types/image"
)

// The images that every engine has. All hold /etc/motd ("welcome\n"), the
// directory /opt/tool with three files, and the user dev (1000).
const (
	// Busybox has a shell and the usual tools.
	Busybox = "localhost/test/busybox:1"
	// NoShell has only the programs cp, rm, cat and sync, in /tools.
	NoShell = "localhost/test/noshell:1"
	// Volume is Busybox with VOLUME /data.
	Volume = "localhost/test/volume:1"
)

func (e *Engine) importImages(busybox string) error {
	program, err := os.ReadFile(busybox)
	if err != nil {
		return err
	}
	applets, err := exec.Command(busybox, "--list").Output()
	if err != nil {
		return err
	}
	full := rootfs(program, "bin", strings.Fields(string(applets)))
	return errors.Join(
		e.importImage(Busybox, full, `CMD ["/bin/sh"]`, "ENV PATH=/bin"),
		e.importImage(Volume, full, `CMD ["/bin/sh"]`, "ENV PATH=/bin", "VOLUME /data"),
		e.importImage(NoShell, rootfs(program, "tools", []string{"cp", "rm", "cat", "sync"}), "ENV PATH=/tools"))
}

func (e *Engine) importImage(name string, archive []byte, changes ...string) error {
	ctx := context.Background()
	progress, err := e.API.ImageImport(ctx, image.ImportSource{Source: bytes.NewReader(archive), SourceName: "-"}, name, image.ImportOptions{Changes: changes})
	if err != nil {
		return err
	}
	defer progress.Close()
	if _, err := io.Copy(io.Discard, progress); err != nil {
		return err
	}
	_, err = e.API.ImageInspect(ctx, name)
	return err
}

// Layer returns the files of the image Busybox, without programs, as an archive.
func Layer() []byte { return rootfs(nil, "bin", nil) }

func rootfs(busybox []byte, bin string, applets []string) []byte {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	add := func(h tar.Header, content string) {
		h.ModTime, h.Size = time.Unix(1600000000, 0), int64(len(content))
		// A buffer takes everything, and the headers are well formed.
		_ = w.WriteHeader(&h)
		_, _ = io.WriteString(w, content)
	}
	for _, dir := range []string{bin, "etc", "home", "opt", "opt/tool", "opt/tool/lib", "root", "run", "sbin", "usr", "usr/local", "var"} {
		add(tar.Header{Typeflag: tar.TypeDir, Name: dir + "/", Mode: 0o755}, "")
	}
	add(tar.Header{Typeflag: tar.TypeDir, Name: "tmp/", Mode: 0o1777}, "")
	add(tar.Header{Typeflag: tar.TypeDir, Name: "home/dev/", Mode: 0o755, Uid: 1000, Gid: 1000}, "")
	add(tar.Header{Typeflag: tar.TypeSymlink, Name: "var/run", Linkname: "/run"}, "")
	for _, file := range [][2]string{
		{"etc/motd", "welcome\n"},
		{"etc/passwd", "root:x:0:0::/root:/bin/sh\ndev:x:1000:1000::/home/dev:/bin/sh\n"},
		{"etc/group", "root:x:0:\ndev:x:1000:\n"},
		{"opt/tool/README", "a tool\n"},
		{"opt/tool/lib/a", "a\n"},
		{"opt/tool/lib/b", "b\n"},
	} {
		add(tar.Header{Name: file[0], Mode: 0o644}, file[1])
	}
	add(tar.Header{Name: bin + "/busybox", Mode: 0o755}, string(busybox))
	for _, applet := range applets {
		if applet != "busybox" {
			add(tar.Header{Typeflag: tar.TypeSymlink, Name: bin + "/" + applet, Linkname: "busybox"}, "")
		}
	}
	_ = w.Close()
	return buf.Bytes()
}
