package remote

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/cas"
	"github.com/snapfs-go/snapfs/internal/rpc/rawtext"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

// plant puts the machine's history on the remote without a push's checks. It
// takes whatever a trace reaches before it fails.
func (m *machine) plant(more ...cas.Hash) {
	ctx := m.t.Context()
	var objects []object
	add := func(h cas.Hash) error {
		objects = append(objects, object{hash: h})
		return nil
	}
	for _, h := range append(more, m.head.ID) {
		_ = add(h)
	}
	structure := map[cas.Hash]bool{}
	_ = traceAll(snapshot.NewStore(reader{m.store, func(buf []byte, h cas.Hash) ([]byte, error) {
		structure[h] = true
		return m.store.AppendTo(buf, h)
	}}), m.head, add)
	for i := range objects {
		objects[i].structure = structure[objects[i].hash]
	}
	disktest.Must(m.t, m.create(ctx))
	_, err := m.send(ctx, new(catalog), objects)
	disktest.Must(m.t, err)
	disktest.Must(m.t, m.writeHead(ctx, "s", "", Head{ID: m.head.ID, Number: m.head.Number}))
}

// nest returns levels of directories, each holding the next under every name.
func (m *machine) nest(levels int, names ...string) snapshot.Entry {
	empty := snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755}
	tree := empty
	for range levels {
		var entries []snapshot.Entry
		for _, tree.Name = range names {
			entries = append(entries, tree)
		}
		var err error
		tree, err = m.trees.EditDir(empty, entries)
		disktest.Must(m.t, err)
	}
	return tree
}

func (m *machine) put(data []byte) cas.Hash {
	h, err := m.store.Put(data)
	disktest.Must(m.t, err)
	return h
}

func TestPullRefusesWhatNoPushMakes(t *testing.T) {
	t.Parallel()
	change := func(fn func(*snapshot.Checkpoint)) func(*machine) {
		return func(m *machine) { m.addTree(m.head.Tree, fn) }
	}
	renamed := func(name string) func(*machine) {
		return func(m *machine) {
			tree := treetest.Build(m.t, m.trees, treetest.Files{"QQ": "x"})
			node, err := m.store.Get(tree.Content)
			disktest.Must(m.t, err)
			tree.Content = m.put(bytes.Replace(node, []byte("QQ"), []byte(name), 1))
			m.addTree(tree, nil)
		}
	}
	for _, c := range []struct {
		name, want string
		spoil      func(*machine)
	}{
		{"deep", "deep", func(m *machine) { m.addTree(m.nest(maxDepth+1, "d"), nil) }},
		{"endless", "files", func(m *machine) { m.addTree(m.nest(70, "a", "b"), nil) }},
		{"parent", "malformed directory", renamed("..")},
		{"slash", "malformed directory", renamed("a/")},
		{"block", "block of more", func(m *machine) {
			file := snapshot.Entry{Name: "f", Type: snapshot.TypeFile, Size: 1, Blocks: 1, Content: m.put(bytes.Repeat([]byte{1}, cas.MaxObject))}
			tree, err := m.trees.EditDir(m.head.Tree, []snapshot.Entry{file})
			disktest.Must(m.t, err)
			m.addTree(tree, nil)
		}},
		{"count", "misstates", change(func(c *snapshot.Checkpoint) { c.Tree.Subdirs++ })},
		{"kind", "kind", change(func(c *snapshot.Checkpoint) { c.Kind = "other" })},
		{"step", "contradict", change(func(c *snapshot.Checkpoint) { c.Kind = snapshot.KindStep })},
		{"handle", "strategy", change(func(c *snapshot.Checkpoint) { c.Handle = "h" })},
		{"conflict", "outside", change(func(c *snapshot.Checkpoint) {
			c.Conflicts = []snapshot.Conflict{{Tree: c.Tree, Paths: []rawtext.Text{"../x"}}}
		})},
		{"skip", "another history", func(m *machine) {
			m.add(treetest.Files{"f": "1"})
			m.add(treetest.Files{"f": "2"})
			c := *m.head
			c.Skip = cas.Sum([]byte("elsewhere"))
			data, err := json.Marshal(c)
			disktest.Must(m.t, err)
			c.ID, m.head = m.put(data), &c
		}},
	} {
		t.Run(c.name, func(t *testing.T) {
			a := newMachine(t, t.TempDir())
			a.add(treetest.Files{"f": "0"})
			first := a.head
			c.spoil(a)
			a.plant(first.ID, first.Tree.Content)
			if err := newMachine(t, a.dir).pull("s"); err == nil || errors.Is(err, cas.ErrDamaged) || !strings.Contains(err.Error(), c.want) {
				t.Errorf("the pull said: %v", err)
			}
		})
	}
}

func TestUnpackKeepsToTheStatedSize(t *testing.T) {
	t.Parallel()
	plain := make([]byte, cas.MaxObject)
	stored := new(packer).pack(plain)
	var u unpacker
	if _, ok := u.unpack(object{hash: cas.Sum(plain), stored: uint32(len(stored)), plain: 10_000}, stored); ok || cap(u.buf) > 10_000 {
		t.Errorf("accepted: %v, with a buffer of %d bytes", ok, cap(u.buf))
	}
}

func FuzzIndex(f *testing.F) {
	seed := encodeIndex([]*pack{{id{1}, []object{{cas.Hash{2}, 0, 3, 4, true}, {cas.Hash{5}, 3, 6, 6, false}}}})
	f.Add(seed[:len(seed)-len(cas.Hash{})])
	f.Fuzz(func(t *testing.T, body []byte) {
		decodeIndex(body)
		sum := cas.Sum(body)
		data := append(bytes.Clone(body), sum[:]...)
		packs, ok := decodeIndex(data)
		if ok && !bytes.Equal(encodeIndex(packs), data) {
			t.Error("the index does not encode to its bytes")
		}
		for _, p := range packs {
			if p.size() > maxPack {
				t.Errorf("a pack of %d bytes", p.size())
			}
		}
	})
}

func FuzzUnpack(f *testing.F) {
	plain := bytes.Repeat([]byte("snapfs"), 100)
	f.Add(new(packer).pack(plain), uint16(len(plain)))
	f.Fuzz(func(t *testing.T, stored []byte, size uint16) {
		got, ok := new(unpacker).unpack(object{hash: cas.Sum(plain), stored: uint32(len(stored)), plain: uint32(size)}, stored)
		if ok && !bytes.Equal(got, plain) {
			t.Errorf("accepted %q", got)
		}
	})
}

func FuzzHead(f *testing.F) {
	seed, _ := json.Marshal(Head{ID: cas.Hash{1}, Number: 3, GivenUp: 2, LastIno: 9, Users: []uint32{1000}})
	f.Add(seed)
	f.Fuzz(func(t *testing.T, data []byte) {
		if h, ok := decodeHead(data); ok && (h.Number < 0 || h.GivenUp > h.Number || h.LastIno > maxIno) {
			t.Errorf("accepted %+v", h)
		}
	})
}
