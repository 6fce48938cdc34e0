package cas

import (
	"fmt"
	"strings"
)

// NewestFormat is the format of new stores. Format 1 has no deltas and no
// thoroughly compressed records.
const NewestFormat = 2

const formatPrefix = "snapfs store "

func formatLine(format int) string { return fmt.Sprintf("%s%d\n", formatPrefix, format) }

// Format returns the number of the store's format. While that is 1, the store
// must stay fit for releases that know no other.
func (s *Store) Format() int { return int(s.format.Load()) }

// Upgrade moves the store to the newest format, which older releases refuse.
// Every store of format 1 is valid in format 2, so this replaces only the format
// file, and works on a full disk.
func (s *Store) Upgrade() error {
	s.packsMu.Lock()
	defer s.packsMu.Unlock()
	if err := s.usable(); err != nil || s.Format() == NewestFormat {
		return err
	}
	if err := s.reserve.spendOn(s.writeFormat); err != nil {
		return fmt.Errorf("upgrade store %s: %w", s.dir, err)
	}
	return nil
}

// writeFormat lets the newest format be used once the file that says so is durable.
func (s *Store) writeFormat() error {
	if err := s.publish(s.path(formatFile), []byte(formatLine(NewestFormat))); err != nil {
		return err
	}
	s.format.Store(NewestFormat)
	return nil
}

func (s *Store) readFormat() error {
	b, err := readFile(s.fs, s.path(formatFile), 64)
	if err != nil {
		return err
	}
	format, err := ParseFormat(b)
	s.format.Store(int32(format))
	return err
}

// ParseFormat returns the number in the content of a store's file "format". It
// fails unless this version can use that format.
func ParseFormat(content []byte) (int, error) {
	for format := 1; format <= NewestFormat; format++ {
		if string(content) == formatLine(format) {
			return format, nil
		}
	}
	if version, ok := strings.CutPrefix(string(content), formatPrefix); ok {
		return 0, fmt.Errorf("%w: its format is %q; upgrade snapfs", errFormat, strings.TrimSpace(version))
	}
	return 0, fmt.Errorf("%w: its format file says %q instead of %q", errFormat, content, formatLine(NewestFormat))
}
