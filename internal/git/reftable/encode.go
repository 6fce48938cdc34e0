package reftable

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// maxBlock is the largest size that a block can state.
const maxBlock = 1<<24 - 1

// Add returns the files to write, by path in the git directory, for the stack to
// hold exactly refs and logs: a new table, and the list. It returns none if the
// stack holds them already. With nil for logs, the reflogs stay as they are.
//
// Git takes a tag whose id is not in s.Peeled for one without annotation.
func (s *Stack) Add(refs, logs map[string]string) (map[string]string, error) {
	newest := s.tables[len(s.tables)-1]
	w := &writer{like: newest, first: newest.lastIndex + 1, last: newest.lastIndex + 1, refs: records{}, logs: records{}}
	for name := range s.Refs {
		if refs[name] == "" {
			w.refs[name] = record{kindDeleted, appendVarint(nil, 0)}
		}
	}
	for name, value := range refs {
		if value != "" && value != s.Refs[name] {
			w.setRef(name, value, s.Peeled[value])
		}
	}
	if logs != nil {
		old, err := s.logEntries()
		if err != nil {
			return nil, err
		}
		w.setLogs(old, logs)
	}
	if len(w.refs)+len(w.logs) == 0 {
		return nil, nil
	}
	data := w.table()
	if w.err != nil {
		return nil, w.err
	}
	name := fmt.Sprintf("0x%012x-0x%012x-%08x.ref", w.first, w.last, crc32.ChecksumIEEE(data[:len(data)-4]))
	var list strings.Builder
	for _, older := range s.Paths {
		list.WriteString(path.Base(older) + "\n")
	}
	return map[string]string{Dir + "/" + name: string(data), List: list.String() + name + "\n"}, nil
}

// writer makes one table, with a block of refs and a block of logs. Git splits
// them up when it next compacts the stack.
type writer struct {
	// like gives the version and the hash.
	like table
	// first and last are the update indexes that the table uses.
	first, last uint64
	refs, logs  records
	err         error
}

// records are those of a block, by key.
type records map[string]record

type record struct {
	kind  uint64
	value []byte
}

func (w *writer) setRef(name, value, peeled string) {
	index := appendVarint(nil, 0)
	switch target, isSymbolic := strings.CutPrefix(value, symbolic); {
	case isSymbolic:
		w.refs[name] = record{kindSymbolic, appendText(index, target)}
	case peeled != "":
		w.refs[name] = record{kindPeeled, w.appendID(w.appendID(index, value), peeled)}
	default:
		w.refs[name] = record{kindPlain, w.appendID(index, value)}
	}
}

// setLogs adds to each log that has only grown, and writes any other anew.
func (w *writer) setLogs(old map[string]reflog, wanted map[string]string) {
	added := maps.Clone(wanted)
	for name, log := range old {
		var grown bool
		if added[name], grown = strings.CutPrefix(wanted[name], log.text()); grown {
			continue
		}
		for index := range log {
			w.logs[logKey(name, index)] = record{kind: kindDeleted}
		}
	}
	for name, text := range added {
		index := w.first
		for line := range strings.Lines(text) {
			w.logs[logKey(name, index)] = record{kindPlain, w.logValue(line)}
			w.last = max(w.last, index)
			index++
		}
	}
}

func logKey(name string, index uint64) string {
	return string(binary.BigEndian.AppendUint64([]byte(name+"\x00"), ^index))
}

var logLine = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\w+) (\w+) (.*?) <(.*?)> (\d+) ([-+]\d+)\t?(.*)`)
})

func (w *writer) logValue(line string) []byte {
	field := logLine().FindStringSubmatch(line)
	if field == nil {
		w.err = fmt.Errorf("%q is no line of a reflog", line)
		return nil
	}
	seconds, secondsErr := strconv.ParseUint(field[5], 10, 64)
	zone, zoneErr := strconv.ParseInt(field[6], 10, 16)
	w.err = errors.Join(w.err, secondsErr, zoneErr)
	value := w.appendID(w.appendID(nil, field[1]), field[2])
	value = appendText(appendText(value, field[3]), field[4])
	value = binary.BigEndian.AppendUint16(appendVarint(value, seconds), uint16(zone))
	return appendText(value, field[7]+"\n")
}

func (w *writer) table() []byte {
	header := slices.Clone(w.like.header)
	clear(header[5:8]) // Without a block size, blocks need no padding.
	binary.BigEndian.PutUint64(header[8:], w.first)
	binary.BigEndian.PutUint64(header[16:], w.last)

	data := slices.Clone(header)
	var logsAt uint64
	before := len(header)
	if len(w.refs) > 0 {
		data = append(data, w.block(refBlock, w.refs, before)...)
		logsAt, before = uint64(len(data)), 0
	}
	if len(w.logs) > 0 {
		block := w.block(logBlock, w.logs, before)
		out := bytes.NewBuffer(append(data, block[:blockHead]...))
		deflater := zlib.NewWriter(out)
		_, err := deflater.Write(block[blockHead:])
		w.err = errors.Join(w.err, err, deflater.Close())
		data = out.Bytes()
	} else {
		logsAt = 0
	}
	footer := header
	for _, position := range []uint64{0, 0, 0, logsAt, 0} {
		footer = binary.BigEndian.AppendUint64(footer, position)
	}
	return binary.BigEndian.AppendUint32(append(data, footer...), crc32.ChecksumIEEE(footer))
}

// block encodes records with their whole keys. before is the size of the table's
// header if this is the first block, whose size and offsets count it.
func (w *writer) block(blockType byte, all records, before int) []byte {
	block := make([]byte, blockHead)
	for _, key := range slices.Sorted(maps.Keys(all)) {
		block = appendVarint(appendVarint(block, 0), uint64(len(key))<<3|all[key].kind)
		block = append(append(block, key...), all[key].value...)
	}
	// A search restarts at one place only, the first record.
	block = append(block, 0, 0, byte(before+blockHead), 0, 1)
	size := before + len(block)
	if size > maxBlock {
		w.err = fmt.Errorf("%d refs or lines of reflogs are too many to change at once", len(all))
	}
	binary.BigEndian.PutUint32(block, uint32(blockType)<<24|uint32(size))
	return block
}

func (w *writer) appendID(data []byte, id string) []byte {
	data, err := hex.AppendDecode(data, []byte(id))
	if err != nil || len(id) != 2*w.like.idSize {
		w.err = fmt.Errorf("%q is no object id of this repository", id)
	}
	return data
}

func appendText(data []byte, text string) []byte {
	return append(appendVarint(data, uint64(len(text))), text...)
}

func appendVarint(data []byte, n uint64) []byte {
	digits := []byte{byte(n & 0x7f)}
	for n >>= 7; n > 0; n >>= 7 {
		n--
		digits = append(digits, byte(n&0x7f)|0x80)
	}
	slices.Reverse(digits)
	return append(data, digits...)
}
