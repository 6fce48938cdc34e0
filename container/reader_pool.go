package container

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	cerrdefs "github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/image"

	"github.com/snapfs-go/snapfs/snapshot"
)

// readerIdleTime is how long a reader is kept without work. Starting one takes most of a second.
const readerIdleTime = 15 * time.Minute

// readerPool keeps an engine's readers between scans. Each does one scan at a
// time, so there are as many as have been needed at once.
type readerPool struct {
	e *Engine

	mu   sync.Mutex // guards idle
	idle []*reader
	// imaging keeps the readers' image from being removed while a container is made of it.
	imaging sync.Mutex
}

// scan runs s, for the container of that id, in a reader.
func (p *readerPool) scan(ctx context.Context, id string, objects snapshot.Objects, s *directoryScan) (err error) {
	homes := s.Dirs.homes()
	for {
		r := p.takeIdle(homes)
		fresh := r == nil
		if fresh {
			if r, err = p.start(ctx, homes); err != nil {
				return err
			}
		}
		if err = r.scan(ctx, objects, s); err == nil {
			r.served[id] = true
			p.putIdle(r)
			return nil
		}
		p.stop(r)
		// One that was idle may have been removed meanwhile, or its engine restarted.
		if fresh || !errors.Is(err, errReaderEnded) || ctx.Err() != nil {
			return err
		}
	}
}

func (p *readerPool) takeIdle(homes []string) *reader {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := slices.IndexFunc(p.idle, func(r *reader) bool { return slices.Equal(r.homes, homes) })
	if i < 0 {
		return nil
	}
	r := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	r.expiry.Stop()
	return r
}

func (p *readerPool) putIdle(r *reader) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.expiry = time.AfterFunc(readerIdleTime, func() { p.stopIdle(func(other *reader) bool { return other == r }) })
	// The one that was used last is taken first, so that those of a busy moment expire.
	p.idle = slices.Insert(p.idle, 0, r)
}

// release stops the idle readers that have read a container, which snapfs is done with.
func (p *readerPool) release(id string) { p.stopIdle(func(r *reader) bool { return r.served[id] }) }

// stopAll stops all readers that are idle.
func (p *readerPool) stopAll() { p.stopIdle(func(*reader) bool { return true }) }

func (p *readerPool) stopIdle(chosen func(*reader) bool) {
	var kept, ended []*reader
	p.mu.Lock()
	for _, r := range p.idle {
		if chosen(r) {
			r.expiry.Stop()
			ended = append(ended, r)
		} else {
			kept = append(kept, r)
		}
	}
	p.idle = kept
	p.mu.Unlock()
	for _, r := range ended {
		p.stop(r)
	}
}

// start returns a new reader, or [errNoDirectory] if the engine answers but gives none.
func (p *readerPool) start(ctx context.Context, homes []string) (_ *reader, err error) {
	if runtime.GOOS != "linux" || runtime.GOARCH != p.e.arch {
		return nil, fmt.Errorf("%w: this program is for %s/%s, and the engine runs linux/%s", errNoDirectory, runtime.GOOS, runtime.GOARCH, p.e.arch)
	}
	r := &reader{homes: homes, served: map[string]bool{}, hangUp: func() {}}
	if r.id, err = p.create(ctx, homes); err == nil {
		err = r.start(ctx, p.e)
	}
	if err == nil {
		return r, nil
	}
	p.stop(r)
	err = p.e.explain(ctx, "no container could be started to read it", err)
	if ctx.Err() != nil || errors.Is(err, ErrUnreachable) {
		return nil, err
	}
	return nil, fmt.Errorf("%w: %w", errNoDirectory, err)
}

// imageName names an image without files. One of the user's could not be removed while a reader ran.
func (p *readerPool) imageName() string { return p.e.repository() + ":reader" }

// create makes a reader's container, and its image if need be.
func (p *readerPool) create(ctx context.Context, homes []string) (id string, err error) {
	p.imaging.Lock()
	defer p.imaging.Unlock()
	if _, err = p.e.api.ImageInspect(ctx, p.imageName()); cerrdefs.IsNotFound(err) {
		err = p.importImage(ctx)
	}
	if err != nil {
		return "", err
	}
	s := p.e.readerSettings(p.imageName(), homes)
	return p.e.create(ctx, s, s.Name)
}

func (p *readerPool) importImage(ctx context.Context) error {
	emptyArchive := image.ImportSource{Source: bytes.NewReader(make([]byte, 1024)), SourceName: "-"}
	progress, err := p.e.api.ImageImport(ctx, emptyArchive, p.imageName(), image.ImportOptions{Changes: []string{"LABEL " + labelStore + "=" + p.e.store}})
	if err != nil {
		return err
	}
	defer progress.Close()
	_, err = io.Copy(io.Discard, progress)
	return err
}

// stop removes a reader, and with the last one their image. What it cannot remove is left to [Engine.Sweep].
func (p *readerPool) stop(r *reader) {
	ctx, cancel := context.WithTimeout(context.Background(), answerTime)
	defer cancel()
	r.hangUp()
	if r.id != "" {
		_ = p.e.discard(ctx, r.id, true)
	}
	p.imaging.Lock()
	defer p.imaging.Unlock()
	_ = p.e.untag(ctx, p.imageName())
}
