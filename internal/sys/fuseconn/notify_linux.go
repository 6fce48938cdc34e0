package fuseconn

import (
	"encoding/binary"
	"math"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"
)

// These calls wait for requests under way, so the caller must hold nothing that
// a request needs. They cannot fail in a way that matters: the kernel refuses
// one only if it does not have the thing cached.

// ForgetName drops what the kernel knows of a name in a directory.
func (c *Conn) ForgetName(dir uint64, name string) {
	c.notify(notification(fuse.NOTIFY_INVAL_ENTRY, fuse.NotifyInvalEntryOut{Parent: dir, NameLen: uint32(len(name))}, name+"\x00"))
}

// ForgetFile is ForgetName for the last name of a file or directory, whose
// watchers hear that it was deleted.
func (c *Conn) ForgetFile(dir uint64, name string, file uint64) {
	c.notify(notification(fuse.NOTIFY_DELETE, fuse.NotifyInvalDeleteOut{Parent: dir, Child: file, NameLen: uint32(len(name))}, name+"\x00"))
}

// ForgetAllNames drops every name, on Linux 6.16 and later.
func (c *Conn) ForgetAllNames() { c.notify(notification(fuse.NOTIFY_INC_EPOCH, struct{}{}, "")) }

// ForgetAttrs drops a node's attributes.
func (c *Conn) ForgetAttrs(node uint64) {
	c.notify(notification(fuse.NOTIFY_INVAL_INODE, fuse.NotifyInvalInodeOut{Ino: node, Off: -1}, ""))
}

// ForgetContent drops a node's attributes and its pages or listing. It first
// writes back the pages that mappings have changed.
func (c *Conn) ForgetContent(node uint64) {
	c.notify(notification(fuse.NOTIFY_INVAL_INODE, fuse.NotifyInvalInodeOut{Ino: node}, ""))
}

// Outdate is ForgetAttrs for a request's handler, before it replies. It waits
// for nothing, and the device stays open while any handler runs.
func (c *Conn) Outdate(node uint64) {
	const size = 40 // a header, and the node, offset and length
	var message [size]byte
	binary.NativeEndian.PutUint32(message[0:], size)
	binary.NativeEndian.PutUint32(message[4:], -fuse.NOTIFY_INVAL_INODE)
	binary.NativeEndian.PutUint64(message[16:], node)
	binary.NativeEndian.PutUint64(message[24:], math.MaxUint64) // -1: no pages
	_, _ = unix.Write(c.fd, message[:])
}

func notification(code int32, body any, tail string) []byte {
	header := fuse.OutHeader{Status: -code}
	header.Length = uint32(binary.Size(header) + binary.Size(body) + len(tail))
	// Both have a fixed size, which is all that Append asks.
	message, _ := binary.Append(make([]byte, 0, header.Length), binary.NativeEndian, header)
	message, _ = binary.Append(message, binary.NativeEndian, body)
	return append(message, tail...)
}

func (c *Conn) notify(message []byte) {
	c.whileOpen(func() {
		// Killed while it waits here, this thread would keep the device open, and
		// so wait for ever. Where no watchdog can start, stale caches are worse.
		_ = c.watch()
		_, _ = unix.Write(c.fd, message)
	})
}
