// Package strategytest holds a directory strategy to the contract of
// [strategy.Strategy]. The built-in strategies pass it, and custom ones should:
//
//	func TestContract(t *testing.T) {
//		strategytest.Run(t, func(t *testing.T) strategy.Strategy {
//			return mine.New(t.TempDir())
//		})
//	}
//
// It needs git: each source is a small repository with all its files committed.
// It compares files' contents, their owner's executable bit and symlinks'
// targets. It looks neither at the top .git nor at empty directories, and takes
// a rename either as such or as a deletion and an addition.
//
// The random operations are seeded. $SNAPFS_TEST_SEEDS runs that many sequences
// in place of three.
package strategytest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/run/plugin"
	"github.com/snapfs-go/snapfs/strategy"
)

// Option adapts the suite to a strategy.
type Option func(*config)

type config struct {
	inPlace bool
	python  string
}

// NoIsolation is for a strategy whose writes reach the source at once and stay
// there after Cleanup, as those of [strategy.None] do.
func NoIsolation() Option { return func(c *config) { c.inPlace = true } }

// Python names the interpreter for [Plugin], in place of python3.
func Python(interpreter string) Option { return func(c *config) { c.python = interpreter } }

func configure(options []Option) (c config) {
	for _, option := range options {
		option(&c)
	}
	return c
}

// Run runs the suite as subtests of t. Each calls open once, and cleans up its
// sandboxes before any cleanup that open registered.
func Run(t *testing.T, open func(t *testing.T) strategy.Strategy, options ...Option) {
	c := configure(options)
	for _, test := range []struct {
		name     string
		run      func(*sandbox)
		isolated bool // it means nothing without isolation
	}{
		{"Create", testCreate, false},
		{"ReadWrite", testReadWrite, false},
		{"Escapes", testEscapes, false},
		{"DirectChanges", testDirectChanges, false},
		{"OddNames", testOddNames, false},
		{"IgnoredFiles", testIgnoredFiles, false},
		{"Checkpoints", testCheckpoints, false},
		{"CommitMovesBase", testCommitMovesBase, false},
		{"CommitKeepsOtherEdits", testCommitKeepsOtherEdits, true},
		{"Conflicts", testConflicts, true},
		{"Siblings", testSiblings, true},
		{"Concurrent", testConcurrent, false},
		{"Cleanup", testCleanup, false},
		{"Random", testRandom, false},
	} {
		if test.isolated && c.inPlace {
			continue
		}
		t.Run(test.name, func(t *testing.T) {
			s := suite{t: t, config: c, strategy: open(t)}
			test.run(s.create(newSource(t)))
		})
	}
}

// Plugin runs the suite on a plugin, in any language. Module and class are as in
// the user's settings, with paths starting at the working directory. For an
// executable, class may be empty.
func Plugin(t *testing.T, module, class string, options ...Option) {
	dir, err := os.Getwd()
	must(t, err)
	c, err := settings.NewCustom(dir, module, class, configure(options).python)
	must(t, err)
	// One process serves all the subtests, as it serves all sandboxes in use.
	p, err := plugin.Open(t.Context(), filepath.Base(c.Module), c, plugin.Options{Dir: t.TempDir()})
	must(t, err)
	t.Cleanup(func() { p.Close() })
	Run(t, func(*testing.T) strategy.Strategy { return p }, options...)
}
