package fusefs

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func errnoOf[T any](_ T, errno syscall.Errno) syscall.Errno { return errno }

// The kernel refuses most of these itself, but by what it remembers, which a swap may have outdated.
func TestImpossibleRequestsChangeNothing(t *testing.T) {
	f := newFixture(t, 1<<20)
	f.open(f.build(treetest.Files{"d/sub/x": "x", "f": "f", "g": "g", "gone/": "", "link": "-> f"}))
	v, dir, sub, file, link, gone := f.v, f.id("d"), f.id("d/sub"), f.id("f"), f.id("link"), f.id("gone")
	f.ok(v.remove(rootID, "gone", true))
	before := f.cut()

	regular, long := request{mode: syscall.S_IFREG}, strings.Repeat("n", snapshot.MaxName+1)
	symlink := func(target string) request { return request{mode: syscall.S_IFLNK, target: target} }
	resize := func(id uint64, size int64) syscall.Errno {
		return errnoOf(v.setAttr(id, attrChange{size: &size}, now()))
	}
	for _, c := range []struct {
		what      string
		got, want syscall.Errno
	}{
		{"a file in a file", errnoOf(v.create(file, "x", regular)), syscall.ENOTDIR},
		{"an unnamed file in a file", errnoOf(v.createUnnamed(file, regular)), syscall.ENOTDIR},
		{"a file in a removed directory", errnoOf(v.create(gone, "x", regular)), syscall.ENOENT},
		{"a long name", errnoOf(v.create(dir, long, regular)), syscall.ENAMETOOLONG},
		{"a name with a slash", errnoOf(v.create(dir, "a/b", regular)), syscall.EINVAL},
		{"a name that is taken", errnoOf(v.create(rootID, "g", regular)), syscall.EEXIST},
		{"a file of no type", errnoOf(v.create(dir, "x", request{})), syscall.EINVAL},
		{"an unnamed file of no type", errnoOf(v.createUnnamed(dir, request{})), syscall.EINVAL},
		{"a symlink to nothing", errnoOf(v.create(dir, "x", symlink(""))), syscall.ENOENT},
		{"a long symlink", errnoOf(v.create(dir, "x", symlink(strings.Repeat("t", snapshot.MaxTarget+1)))), syscall.ENAMETOOLONG},
		{"a link to a directory", errnoOf(v.link(dir, rootID, "x")), syscall.EPERM},
		{"a link over a file", errnoOf(v.link(file, rootID, "g")), syscall.EEXIST},
		{"rmdir of a file", v.remove(rootID, "f", true), syscall.ENOTDIR},
		{"unlink of a directory", v.remove(rootID, "d", false), syscall.EISDIR},
		{"a rename of nothing", v.rename(rootID, "x", rootID, "y", 0, 0, 0), syscall.ENOENT},
		{"a rename into a file", v.rename(rootID, "g", file, "y", 0, 0, 0), syscall.ENOTDIR},
		{"a rename into itself", v.rename(rootID, "d", sub, "d", 0, 0, 0), syscall.EINVAL},
		{"a rename that may not replace", v.rename(rootID, "f", rootID, "g", renameNoReplace, 0, 0), syscall.EEXIST},
		{"an exchange that may not replace", v.rename(rootID, "f", rootID, "g", renameExchange|renameNoReplace, 0, 0), syscall.EINVAL},
		{"a write to a symlink", errnoOf(v.write(link, 0, []byte("x"), writePlain)), syscall.EINVAL},
		{"a seek in a symlink", errnoOf(v.seek(link, 0, true)), syscall.EINVAL},
		{"the size of a directory", resize(dir, 0), syscall.EISDIR},
		{"a negative size", resize(file, -1), syscall.EINVAL},
		{"fallocate of an unknown kind", v.allocate(file, 0, 1, 1<<20), syscall.EOPNOTSUPP},
		{"fallocate of nothing", v.allocate(file, 0, 0, 0), syscall.EINVAL},
		{"fallocate beyond the largest size", v.allocate(file, snapshot.MaxSize, 1, 0), syscall.EFBIG},
		{"fallocate of a symlink", v.allocate(link, 0, 1, 0), syscall.EINVAL},
		{"an attribute with a long name", v.setXattr(file, "user."+long, "v", 0, false), syscall.ERANGE},
		{"an attribute without a name", v.setXattr(file, "user.", "v", 0, false), syscall.EINVAL},
		{"a malformed ACL", v.setXattr(file, accessACL, "v", 0, false), syscall.EINVAL},
	} {
		equal(t, c.what, c.got, c.want)
	}

	const unknown = 1 << 30
	for i, errno := range []syscall.Errno{
		errnoOf(v.entry(unknown)), errnoOf(v.lookup(unknown, "x")), resize(unknown, 0), errnoOf(v.link(unknown, dir, "x")),
		errnoOf(v.read(unknown, 0, make([]byte, 1))), v.removeXattr(unknown, "user.a"), v.rename(unknown, "x", dir, "y", 0, 0, 0),
	} {
		equal(t, fmt.Sprint("request ", i, " for an unknown node"), errno, syscall.ESTALE)
	}
	equal(t, "the tree", f.cut(), before)
}
