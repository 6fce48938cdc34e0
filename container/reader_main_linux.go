package container

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/sys/helper"
	"github.com/snapfs-go/snapfs/internal/sys/mounttab"
	"github.com/snapfs-go/snapfs/snapshot"
)

// In a reader's container, this takes the place of the program's main function.
func init() {
	if helper.Is(readerProgram, 0) && os.Getpid() == 1 {
		helper.Run(readLayers)
	}
}

func readLayers() (status int) {
	if err := serveScans(newLink(os.Stdin, os.Stdout)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// serveScans answers requests until the owner hangs up.
func serveScans(l *link) error {
	m, err := ownMarks()
	if err != nil {
		return l.sendNow(frameUnusable, []byte(err.Error()))
	}
	trees := snapshot.NewStore(&ownersObjects{link: l})
	for err = l.sendNow(frameReady, nil); err == nil; {
		_, request, failure := l.receive()
		if failure != nil {
			return nil
		}
		err = l.sendNow(answerScan(trees, m, request))
	}
	return err
}

func answerScan(trees *snapshot.Store, m marks, request []byte) (frameKind, []byte) {
	var s directoryScan
	if err := json.Unmarshal(request, &s); err != nil {
		return frameFailed, []byte(err.Error())
	}
	s.Dirs.Upper = readerRoot + s.Dirs.Upper
	for i, dir := range s.Dirs.Lower {
		s.Dirs.Lower[i] = readerRoot + dir
	}
	if err := s.Dirs.check(); err != nil {
		return frameUnusable, []byte(err.Error())
	}
	err := s.run(context.Background(), trees, m)
	if errors.Is(err, errIndirect) {
		return frameUnusable, []byte(reasonIndirect)
	}
	var answer []byte
	if err == nil {
		s.Dirs = overlay{} // These paths mean nothing to the owner.
		answer, err = json.Marshal(s)
	}
	if err != nil {
		return frameFailed, []byte(err.Error())
	}
	return frameDone, answer
}

// ownMarks tells from the reader's own root how the engine mounts containers. It
// fails if the marks could not be read, since the kernel would just show none.
func ownMarks() (marks, error) {
	mounts, err := mounttab.Own()
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(mounts, func(m mounttab.Mount) bool { return m.Point == "/" })
	if i < 0 || mounts[i].Type != "overlay" {
		return "", errors.New("the engine does not use the kernel's overlayfs")
	}
	if slices.Contains(strings.Split(mounts[i].Overlay, ","), "userxattr") {
		return userMarks, nil
	}
	// Only one who may read trusted attributes may remove them, and there is none of this name.
	if err := unix.Removexattr("/", "trusted.snapfs"); errors.Is(err, unix.EPERM) {
		return "", errors.New("the engine does not let it read the attributes of overlayfs")
	}
	return trustedMarks, nil
}

// fetchedBudget bounds the memory for objects that were fetched from the owner.
const fetchedBudget = 128 << 20

// ownersObjects is the store of the process that started the reader.
type ownersObjects struct {
	mu   sync.Mutex // guards all the rest
	link *link
	// fetched saves a question for each directory of a layer too large for the cache of trees.
	fetched      map[cas.Hash][]byte
	fetchedBytes int
}

func (o *ownersObjects) Put(data []byte) (cas.Hash, error)    { return o.put(framePut, data) }
func (o *ownersObjects) PutRaw(data []byte) (cas.Hash, error) { return o.put(framePutRaw, data) }

func (o *ownersObjects) put(kind frameKind, data []byte) (cas.Hash, error) {
	h := cas.Sum(data)
	o.mu.Lock()
	defer o.mu.Unlock()
	return h, o.link.send(kind, h[:], data)
}

func (o *ownersObjects) AppendTo(buf []byte, h cas.Hash) ([]byte, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if data, ok := o.fetched[h]; ok {
		return append(buf, data...), nil
	}
	if err := o.link.sendNow(frameGet, h[:]); err != nil {
		return nil, err
	}
	kind, data, err := o.link.receive()
	if err != nil {
		return nil, err
	}
	if kind != frameObject || cas.Sum(data) != h {
		return nil, fmt.Errorf("object %s: %w", h, cas.ErrDamaged)
	}
	if o.fetched == nil || o.fetchedBytes > fetchedBudget {
		o.fetched, o.fetchedBytes = map[cas.Hash][]byte{}, 0
	}
	o.fetched[h] = bytes.Clone(data)
	o.fetchedBytes += len(data)
	return append(buf, data...), nil
}
