// Package clitest tests the built programs as a user would run them.
//
// A test package calls [Main] from its TestMain. Each test then makes a [World],
// or is a script run by [Scripts]. A world has its own home and store and a time
// limit, and ends by checking the store, stopping its daemon and making sure that
// nothing is left mounted.
//
// Two variables change how the programs are got: SNAPFS_TEST_BIN names a
// directory that already holds them, and SNAPFS_TEST_COVERDIR has them built
// for coverage, which they write there.
package clitest

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

const module = "github.com/snapfs-go/snapfs"

// What Main learns travels in the environment, which also takes it to the copy
// of the test program that [AsUser] starts.
const (
	binVar     = "SNAPFS_TEST_BIN"
	coverVar   = "SNAPFS_TEST_COVERDIR"
	sourcesVar = "SNAPFS_TEST_SOURCES"
	childVar   = "SNAPFS_TEST_CHILD"
)

// Main builds the programs, runs the tests and exits.
func Main(m *testing.M) {
	testenv.HeedSignals()
	code, err := run(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, "clitest:", err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M) (int, error) {
	switch os.Getenv(childVar) {
	case "":
	case becomingUser:
		return 0, becomeUser()
	default:
		return m.Run(), nil
	}
	if err := useToolchain(); err != nil {
		return 0, err
	}
	if os.Getenv(binVar) == "" {
		bin, err := publicTempDir()
		if err != nil {
			return 0, err
		}
		defer os.RemoveAll(bin) //nolint:errcheck // Only temporary files are at stake.
		if err := build(bin); err != nil {
			return 0, err
		}
	}
	return m.Run(), nil
}

// useToolchain lets tests find the tools that make installed, and share Go's
// build cache although their home is new.
func useToolchain() error {
	out, err := goTool("env", "GOMOD", "GOCACHE")
	if err != nil {
		return err
	}
	gomod, cache, _ := strings.Cut(out, "\n")
	tools := filepath.Join(filepath.Dir(gomod), ".tools", "bin")
	return errors.Join(os.Setenv("PATH", tools+":"+os.Getenv("PATH")), os.Setenv("GOCACHE", cache))
}

func build(bin string) error {
	programs := []string{module + "/cmd/..."}
	args, ldflags := []string{"build", "-buildvcs=false", "-o", bin + "/"}, "-ldflags=-s -w"
	if os.Getenv(coverVar) != "" {
		args = append(args, "-cover", "-coverpkg="+module+"/...")
		ldflags += " -X " + module + "/internal/sys/helper.counted=yes"
	}
	args = append(args, ldflags)
	if _, err := goTool(append(args, programs...)...); err != nil {
		return err
	}
	sources, err := goTool(append([]string{"list", "-buildvcs=false", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}{{end}}"}, programs...)...)
	if err != nil {
		return err
	}
	return errors.Join(os.Setenv(sourcesVar, sources), os.Setenv(binVar, bin))
}

// dependOnSources keeps go test from reusing a result after the programs have
// changed. It knows only of what the test process itself opens.
func dependOnSources() {
	for dir := range strings.SplitSeq(os.Getenv(sourcesVar), "\n") {
		if f, err := os.Open(dir); err == nil {
			f.Close()
		}
	}
}

func goTool(args ...string) (string, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w", args[0], err)
	}
	return strings.TrimSpace(string(out)), nil
}

// publicTempDir makes a directory that other users can enter, and returns its
// path without symlinks, as the programs will print it.
func publicTempDir() (string, error) {
	dir, err := os.MkdirTemp("", "snapfs-test-")
	if err != nil {
		return "", err
	}
	if err := os.Chmod(dir, 0o755); err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(dir)
}
