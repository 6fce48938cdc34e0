// Package reftable reads the refs and reflogs of a repository in git's reftable
// format, and adds to them. It runs no git: refs are read for every status, and
// the git at hand may be older than the format.
//
// Values and reflogs are given as the files format spells them. The format is in
// git's Documentation/technical/reftable.
package reftable

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// ErrUnreadable reports tables that are damaged or missing.
var ErrUnreadable = errors.New("unreadable reftable")

// The directory of a stack in a git directory, and the file that lists its tables.
const (
	Dir  = "reftable"
	List = Dir + "/tables.list"
)

// symbolic starts the value of a ref that names another.
const symbolic = "ref: "

// Stack is what a list of tables adds up to. A later table overrules an earlier one.
type Stack struct {
	// Refs maps full names, HEAD among them, to object ids or to "ref: NAME".
	Refs map[string]string
	// Peeled maps the ids of annotated tags to the objects behind them.
	Peeled map[string]string
	// Paths are those of the tables in the git directory, oldest first.
	Paths []string

	tables []table
}

// Read returns the stack of a git directory. readFile gives a file of that
// directory, or nothing if there is none.
func Read(readFile func(path string) ([]byte, error)) (*Stack, error) {
	list, err := readFile(List)
	if err != nil {
		return nil, err
	}
	s := &Stack{Refs: map[string]string{}, Peeled: map[string]string{}}
	for name := range strings.FieldsSeq(string(list)) {
		if strings.Contains(name, "/") {
			return nil, unreadable("%q is no name of a table", name)
		}
		data, err := readFile(Dir + "/" + name)
		if err != nil {
			return nil, err
		}
		t, err := openTable(data)
		if err == nil {
			err = t.readRefs(s)
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
		s.tables = append(s.tables, t)
		s.Paths = append(s.Paths, Dir+"/"+name)
	}
	if len(s.tables) == 0 {
		return nil, unreadable("no table is listed")
	}
	return s, nil
}

// Logs returns the text of each reflog, by the name of its ref. That of a log whose
// entries have all expired is empty.
func (s *Stack) Logs() (map[string]string, error) {
	entries, err := s.logEntries()
	if err != nil {
		return nil, err
	}
	logs := map[string]string{}
	for name, log := range entries {
		if len(log) > 0 {
			logs[name] = log.text()
		}
	}
	return logs, nil
}

func (s *Stack) logEntries() (map[string]reflog, error) {
	logs := map[string]reflog{}
	for i, t := range s.tables {
		if err := t.readLogs(logs); err != nil {
			return nil, fmt.Errorf("%q: %w", s.Paths[i], err)
		}
	}
	return logs, nil
}

// reflog holds the lines of one ref's log by their update index. An entry that only
// says that the log exists has an empty line.
type reflog map[uint64]string

func (l reflog) text() string {
	var text strings.Builder
	for _, index := range slices.SortedFunc(maps.Keys(l), cmp.Compare) {
		text.WriteString(l[index])
	}
	return text.String()
}

func unreadable(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnreadable, fmt.Sprintf(format, args...))
}
