package reftable

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"strings"
)

// A table, with all numbers big-endian:
//
//	table:  header block... footer
//	header: "REFT" version:1 block size:3 first index:8 last index:8 [hash:4]
//	block:  type:1 size:3 record... restart:3... restarts:2 [NUL...]
//	record: bytes kept of the last key:varint (size of the rest<<3|kind):varint rest value
//	footer: header ref index:8 objects:8 object index:8 logs:8 log index:8 CRC-32:4
//
// Only version 2 names its hash. The first block's size counts the header too. The
// blocks of refs come first. A block of logs is deflated from its first record on,
// and its size is the inflated one. The other blocks only speed up searches.
type table struct {
	// body is the file without its footer.
	body   []byte
	header []byte
	idSize int
	// lastIndex numbers the newest update in the table.
	lastIndex uint64
	logsAt    uint64
}

const (
	headerSize   = 24
	hashNameSize = 4
	footerRest   = 5*8 + 4
	blockHead    = 4

	refBlock = 'r'
	logBlock = 'g'
)

// The kinds of record. A log's is either deleted or plain.
const (
	kindDeleted = iota
	kindPlain
	kindPeeled
	kindSymbolic
)

func openTable(data []byte) (table, error) {
	size := headerSize
	switch {
	case bytes.HasPrefix(data, []byte("REFT\x02")):
		size += hashNameSize
	case !bytes.HasPrefix(data, []byte("REFT\x01")):
		return table{}, unreadable("it is missing, or of an unknown version")
	}
	end := len(data) - size - footerRest
	if end < size {
		return table{}, unreadable("it is cut short")
	}
	footer, sum := data[end:len(data)-4], data[len(data)-4:]
	if crc32.ChecksumIEEE(footer) != binary.BigEndian.Uint32(sum) {
		return table{}, unreadable("wrong checksum")
	}
	t := table{body: data[:end], header: data[:size], idSize: 20}
	if string(t.header[headerSize:]) == "s256" {
		t.idSize = 32
	}
	t.lastIndex = binary.BigEndian.Uint64(t.header[16:])
	t.logsAt = binary.BigEndian.Uint64(footer[size+3*8:])
	return t, nil
}

// blockAt returns where the records of a block start, and its size, if a block of
// that type is at start.
func (t table) blockAt(start int, blockType byte) (records, size int, ok bool) {
	head := max(start, len(t.header))
	if head+blockHead > len(t.body) || t.body[head] != blockType {
		return 0, 0, false
	}
	size = int(binary.BigEndian.Uint32(t.body[head:]) & maxBlock)
	return head + blockHead, size, true
}

func (t table) readRefs(s *Stack) error {
	for start := 0; ; {
		records, size, ok := t.blockAt(start, refBlock)
		if !ok {
			return nil
		}
		end := start + size
		if end < records || end > len(t.body) {
			return unreadable("a block has a wrong size")
		}
		err := eachRecord(t.body[records:end], func(name string, kind uint64, r *reader) {
			t.readRef(s, name, kind, r)
		})
		if err != nil {
			return err
		}
		start = len(t.body) - len(bytes.TrimLeft(t.body[end:], "\x00"))
	}
}

// readRef reads a value, which is the update index:varint and then nothing, an
// id, two ids, or a name.
func (t table) readRef(s *Stack, name string, kind uint64, r *reader) {
	r.varint()
	switch kind {
	case kindDeleted:
		delete(s.Refs, name)
	case kindPlain:
		s.Refs[name] = r.id(t.idSize)
	case kindPeeled:
		id := r.id(t.idSize)
		s.Refs[name] = id
		s.Peeled[id] = r.id(t.idSize)
	case kindSymbolic:
		s.Refs[name] = symbolic + r.text()
	default:
		r.fail()
	}
}

func (t table) readLogs(logs map[string]reflog) error {
	if t.logsAt > uint64(len(t.body)) {
		return unreadable("its logs lie beyond its end")
	}
	for start := int(t.logsAt); ; {
		records, size, ok := t.blockAt(start, logBlock)
		if !ok {
			return nil
		}
		// Only from a reader of single bytes does zlib take no more than it needs.
		deflated := bytes.NewReader(t.body[records:])
		inflater, err := zlib.NewReader(deflated)
		if err != nil {
			return unreadable("%v", err)
		}
		block, err := io.ReadAll(io.LimitReader(inflater, int64(size)))
		if err != nil || len(block) != start+size-records {
			return unreadable("a block of logs is damaged")
		}
		err = eachRecord(block, func(key string, kind uint64, r *reader) {
			t.readLog(logs, key, kind, r)
		})
		if err != nil {
			return err
		}
		start = len(t.body) - deflated.Len()
	}
}

// readLog reads one entry of a reflog. Each text has its size:varint before it.
//
//	key:   name NUL inverted update index:8
//	value: old id, new id, name, address, time:varint, zone:2, message
func (t table) readLog(logs map[string]reflog, key string, kind uint64, r *reader) {
	name, inverted, _ := strings.Cut(key, "\x00")
	if len(inverted) != 8 || kind > kindPlain {
		r.fail()
		return
	}
	index := ^binary.BigEndian.Uint64([]byte(inverted))
	if kind == kindDeleted {
		delete(logs[name], index)
		return
	}
	from, to := r.id(t.idSize), r.id(t.idSize)
	who, address := r.text(), r.text()
	seconds := r.varint()
	zone := int16(r.byte())<<8 | int16(r.byte())
	line := fmt.Sprintf("%s %s %s <%s> %d %+05d", from, to, who, address, seconds, zone)
	if message := strings.TrimSuffix(r.text(), "\n"); message != "" {
		line += "\t" + message
	}
	line = strings.ReplaceAll(line, "\n", " ") + "\n"
	if strings.Trim(from+to, "0") == "" {
		line = ""
	}
	if logs[name] == nil {
		logs[name] = reflog{}
	}
	logs[name][index] = line
}

// eachRecord calls readValue for each record of a block, which it gets from its
// first record on.
func eachRecord(block []byte, readValue func(key string, kind uint64, r *reader)) error {
	end := len(block) - 2
	if end >= 0 {
		end -= 3 * int(binary.BigEndian.Uint16(block[end:]))
	}
	if end < 0 {
		return unreadable("a block is cut short")
	}
	r := &reader{data: block[:end]}
	for key := ""; len(r.data) > 0; {
		kept, sizeAndKind := r.varint(), r.varint()
		if kept > uint64(len(key)) {
			return unreadable("a key is malformed")
		}
		key = key[:kept] + string(r.take(sizeAndKind>>3))
		readValue(key, sizeAndKind&7, r)
	}
	if r.bad {
		return unreadable("a record is malformed")
	}
	return nil
}

// reader takes fields off the front of data. After the first fault it is bad and
// yields zeros.
type reader struct {
	data []byte
	bad  bool
}

func (r *reader) fail() { r.data, r.bad = nil, true }

func (r *reader) take(n uint64) []byte {
	if n > uint64(len(r.data)) {
		r.fail()
		return nil
	}
	field := r.data[:n]
	r.data = r.data[n:]
	return field
}

func (r *reader) byte() byte {
	if field := r.take(1); len(field) == 1 {
		return field[0]
	}
	return 0
}

// varint reads git's offset encoding.
func (r *reader) varint() uint64 {
	b := r.byte()
	n := uint64(b & 0x7f)
	for b >= 0x80 {
		b = r.byte()
		n = (n+1)<<7 | uint64(b&0x7f)
	}
	return n
}

func (r *reader) text() string { return string(r.take(r.varint())) }

func (r *reader) id(size int) string { return hex.EncodeToString(r.take(uint64(size))) }
