package container

import (
	"archive/tar"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/pkg/stdcopy"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/snapshot"
)

const (
	// readerProgram is where a reader has its copy of this program, which knows by that name what to do.
	readerProgram = "/snapfs-layer-reader"
	// readerRoot is the directory below which a reader has the engine's directories.
	readerRoot = "/layers"
	// readerStartTime is how long a reader's program gets to say that it is ready.
	readerStartTime = time.Minute
)

// errReaderEnded reports a reader that no longer answers, as after "docker kill".
var errReaderEnded = errors.New("the container that reads layers has ended")

// A reader is a container that reads upper directories for a process that may not.
// It runs a copy of this program, so it finds just what root would. It has no network
// and sees the layers read-only. When its input ends, it ends and removes itself.
type reader struct {
	id    string
	homes []string
	link  *link
	// hangUp closes the connection to it.
	hangUp func()
	// served holds the ids of the containers that it has read.
	served map[string]bool
	// expiry stops it when it has been idle for long.
	expiry *time.Timer
}

func (e *Engine) readerSettings(image string, homes []string) Settings {
	s := e.Idle("reader-"+strings.ToLower(rand.Text()[:8]), image, "none")
	s.Config.Entrypoint, s.Config.Env = []string{readerProgram}, []string{"LD_LIBRARY_PATH=" + libraryDir}
	s.Config.OpenStdin, s.Config.StdinOnce = true, true
	s.Config.AttachStdin, s.Config.AttachStdout, s.Config.AttachStderr = true, true, true
	s.Host.Init, s.Host.AutoRemove = nil, true
	// Its output is the contents of files, which belong in no log.
	s.Host.LogConfig.Type = "none"
	s.Host.SecurityOpt = []string{"no-new-privileges", "label=disable"}
	s.Host.CapDrop, s.Host.CapAdd = []string{"ALL"}, []string{"DAC_READ_SEARCH"}
	if !e.rootless {
		// Without this, the kernel hides the mark of a directory that was removed and made again.
		s.Host.CapAdd = append(s.Host.CapAdd, "SYS_ADMIN")
	}
	for _, home := range homes {
		// A recursive bind would keep the roots of other containers mounted after their end.
		s.Host.Mounts = append(s.Host.Mounts, mount.Mount{
			Type: mount.TypeBind, Source: home, Target: readerRoot + home, ReadOnly: true, BindOptions: &mount.BindOptions{NonRecursive: true},
		})
	}
	return s
}

// start copies this program into the reader's container, runs it, and waits until it is ready.
func (r *reader) start(ctx context.Context, e *Engine) error {
	err := (&Container{e: e, id: r.id}).upload(ctx, func(w *tar.Writer) error { return archiveProcess(w, "/proc/self", readerProgram) })
	if err != nil {
		return err
	}
	stream, err := e.api.ContainerAttach(ctx, r.id, container.AttachOptions{Stream: true, Stdin: true, Stdout: true, Stderr: true})
	if err != nil {
		return err
	}
	output, demuxed := io.Pipe()
	go func() {
		var complaint bytes.Buffer
		_, _ = stdcopy.StdCopy(demuxed, &complaint, stream.Reader) // However the stream ends, the reader has gone.
		if line, _, _ := strings.Cut(complaint.String(), "\n"); line != "" {
			demuxed.CloseWithError(errors.New(line))
		}
		demuxed.Close()
	}()
	r.link = newLink(output, stream.Conn)
	r.hangUp = func() {
		stream.Close()
		output.Close()
	}
	if err := e.api.ContainerStart(ctx, r.id, container.StartOptions{}); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readerStartTime)
	defer cancel()
	defer context.AfterFunc(ctx, r.hangUp)()
	kind, text, err := r.link.receive()
	switch {
	case err != nil:
		return fmt.Errorf("its program did not start: %w", err)
	case kind != frameReady:
		return errors.New(string(text))
	}
	return nil
}

// scan has the reader run s, and serves it the store's objects meanwhile.
func (r *reader) scan(ctx context.Context, objects snapshot.Objects, s *directoryScan) error {
	defer context.AfterFunc(ctx, r.hangUp)()
	request, err := json.Marshal(s)
	if err != nil {
		return err
	}
	for err = r.send(frameScan, request); err == nil; {
		kind, data, failure := r.link.receive()
		if failure != nil {
			return fmt.Errorf("%w: %w", errReaderEnded, failure)
		}
		switch kind {
		case framePut:
			err = putChecked(objects.Put, data)
		case framePutRaw:
			err = putChecked(objects.PutRaw, data)
		case frameGet:
			err = r.sendObject(objects, data)
		case frameDone:
			return json.Unmarshal(data, s)
		case frameUnusable:
			return fmt.Errorf("%w: %s", errNoDirectory, data)
		default:
			return errors.New(string(data))
		}
	}
	return err
}

func (r *reader) send(kind frameKind, data []byte) error {
	if err := r.link.sendNow(kind, data); err != nil {
		return fmt.Errorf("%w: %w", errReaderEnded, err)
	}
	return nil
}

func (r *reader) sendObject(objects snapshot.Objects, name []byte) error {
	var h cas.Hash
	copy(h[:], name)
	data, err := objects.AppendTo(nil, h)
	if errors.Is(err, cas.ErrDamaged) || errors.Is(err, cas.ErrNotFound) {
		// The import then reads that directory again.
		return r.send(frameFailed, nil)
	}
	if err != nil {
		return err
	}
	return r.send(frameObject, data)
}

// putChecked stores an object that comes after its hash. The reader's trees name it by that.
func putChecked(put func([]byte) (cas.Hash, error), frame []byte) error {
	var want cas.Hash
	got, err := put(frame[copy(want[:], frame):])
	if err == nil && got != want {
		return errors.New("a file was damaged on its way from the engine")
	}
	return err
}
