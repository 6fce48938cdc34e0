package clitest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// Scripts runs each .txtar file in dir as a parallel subtest, in a [World] of
// its own: a file named p/x in the archive is x in the project. The language is
// [testscript]'s, with these commands too:
//
//	[!] snapfs ARG...      run snapfs; with !, its exit status must be 1
//	[!] sh SCRIPT          run bash, which stops at the first failing command
//	[!] tty SCRIPT         the same on a terminal, all of which goes to stdout
//	exits N PROGRAM ARG... run a program that must end with that status
//	prints [LINE]...       stdout must be exactly these lines, where \t is a tab
//	holds FILE [LINE]...   so must that file
//	json PATH=VALUE...     stdout must be JSON with these values
//	capture NAME [PATH]    set a variable to stdout, or to a value of its JSON
//	same DIR DIR           both must have equal names, types, modes, data and xattrs
//	record NAME DIR        remember that much of DIR, and its times and hard links
//	[!] matches NAME DIR   DIR must be as was remembered
//	repo DIR               make DIR a git repository with one commit
//	store DIR              use another store, which is also checked at the end
//	killdaemon KILL|TERM   signal the daemon, and wait until it has gone
//	need PROGRAM PACKAGE   skip, or under CI fail, without that program
//
// A PATH into JSON is keys and indexes joined by dots, as in 0.tags.1. In it, len
// is an array's length, and * joins what follows from each element with commas.
// The VALUE ? stands for any. The condition [root] tells who runs the script.
func Scripts(t *testing.T, dir string) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(dir, "*.txtar"))
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts in %s: %v", dir, err)
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txtar"), func(t *testing.T) {
			t.Parallel()
			s := &script{}
			testscript.RunT(inline{t}, testscript.Params{
				Files:              []string{file},
				WorkdirRoot:        tempDir(t),
				RequireUniqueNames: true,
				Cmds:               s.commands(),
				Condition:          condition,
				Setup: func(env *testscript.Env) error {
					s.world = newWorld(t, env.WorkDir)
					env.Vars = append(env.Vars, s.world.env...)
					return nil
				},
			})
		})
	}
}

// inline has testscript run its one script in the test that owns the world,
// rather than in a subtest.
type inline struct{ *testing.T }

func (t inline) Run(_ string, f func(testscript.T)) { f(t) }
func (inline) Parallel()                            {}
func (inline) Verbose() bool                        { return false }
