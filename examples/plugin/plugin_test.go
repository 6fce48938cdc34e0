// Package plugin_test holds the example to the strategy contract.
package plugin_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/snapfs-go/snapfs/internal/config/settings"
	"github.com/snapfs-go/snapfs/internal/run/plugin"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
	"github.com/snapfs-go/snapfs/strategy/strategytest"
)

func TestContract(t *testing.T) {
	testenv.Program(t, "python3", "python3")
	strategytest.Plugin(t, "copydir.py", "CopyDirectory")
}

func TestSettingsGiveASandboxThatOutlivesTheProcess(t *testing.T) {
	testenv.Program(t, "python3", "python3")
	user, err := settings.LoadUser("config.toml")
	disktest.Must(t, err)
	name, _, err := user.Resolve("scratch")
	disktest.Must(t, err)
	opts, source := plugin.Options{Dir: t.TempDir()}, t.TempDir()

	first, err := plugin.Open(t.Context(), name, user.Custom[name], opts)
	disktest.Must(t, err)
	defer first.Close()
	ref, err := first.Create(t.Context(), "r", source)
	disktest.Must(t, err)
	_, err = first.Write(t.Context(), ref, "f", []byte("kept"))
	disktest.Must(t, err)
	disktest.Must(t, first.Close())

	second, err := plugin.Open(t.Context(), name, user.Custom[name], opts)
	disktest.Must(t, err)
	defer second.Close()
	_, err = second.Commit(t.Context(), ref)
	disktest.Must(t, err)
	if got, err := os.ReadFile(filepath.Join(source, "f")); string(got) != "kept" {
		t.Errorf("the source holds %q, %v", got, err)
	}
}

func TestFailedCommitIsTakenBack(t *testing.T) {
	testenv.Program(t, "python3", "python3")
	user, err := settings.LoadUser("config.toml")
	disktest.Must(t, err)
	p, err := plugin.Open(t.Context(), "copydir", user.Custom["copydir"], plugin.Options{Dir: t.TempDir()})
	disktest.Must(t, err)
	defer p.Close()
	source := t.TempDir()
	// The pipe is in the way of the last file to land.
	disktest.Write(t, source, "a=old", "z|")
	before := disktest.List(t, source, 0)
	ref, err := p.Create(t.Context(), "r", source)
	disktest.Must(t, err)
	disktest.Write(t, ref.Path, "a=new", "b=new", "z=new")
	if _, err := p.Commit(t.Context(), ref); err == nil {
		t.Error("the commit succeeded")
	}
	if diff := disktest.List(t, source, 0).Diff(before); diff != "" {
		t.Error(diff)
	}
}
