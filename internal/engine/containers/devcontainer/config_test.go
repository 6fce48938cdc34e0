package devcontainer

import (
	"errors"
	"fmt"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/castest"
	"github.com/snapfs-go/snapfs/internal/testutil/treetest"
	"github.com/snapfs-go/snapfs/snapshot"
)

func build(t *testing.T, files treetest.Files) Tree {
	trees := snapshot.NewStore(castest.Open(t))
	return Tree{trees, treetest.Build(t, trees, files), func(path string) (string, error) { return path, nil }}
}

func TestFindTakesTheNearestInTheSpecificationsOrder(t *testing.T) {
	tree := build(t, treetest.Files{
		"a/.devcontainer/devcontainer.json": "", "a/.devcontainer.json": "",
		"a/b/.devcontainer.json": "", "a/b/.devcontainer/x/devcontainer.json": "",
		"a/c/.devcontainer/x/devcontainer.json": "", "a/d/.devcontainer/notes": "",
	})
	for dir, want := range map[string]string{
		"":      "<nil>",
		"a/d":   "&{a a/.devcontainer/devcontainer.json}",
		"a/b/e": "&{a/b a/b/.devcontainer.json}",
		"a/c":   "&{a/c a/c/.devcontainer/x/devcontainer.json}",
	} {
		if got, err := tree.Find(dir); err != nil || fmt.Sprint(got) != want {
			t.Errorf("from %q: got %v, %v; want %s", dir, got, err, want)
		}
	}
}

func TestOwnFilesFollowsWhatTheConfigNames(t *testing.T) {
	tree := build(t, treetest.Files{"init.sh": "", "bad.json": `{"image": "x"`, ".devcontainer/devcontainer.json": `{
		// a comment, with "quotes"
		"name": "http://not/a/comment \" ,]", /* another */
		"build": {"dockerfile": "../Dockerfile",},
		"dockerComposeFile": ["../ops/compose.yml", "../../outside.yml"],
		"initializeCommand": {"a": "sh ${localWorkspaceFolder}/init.sh now"},
	}`})
	got, err := tree.OwnFiles(Config{File: ".devcontainer/devcontainer.json"})
	const want = "[.devcontainer .devcontainer.json .devcontainer/devcontainer.json Dockerfile init.sh ops/.env ops/compose.yml]"
	if err != nil || fmt.Sprint(got) != want {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := tree.OwnFiles(Config{File: "bad.json"}); err == nil {
		t.Error("a malformed file was taken")
	}
}

func TestEnvFillsInTheContainersVariables(t *testing.T) {
	l := Lifecycle{RemoteEnv: map[string]*string{"PATH": new("${containerEnv:PATH}:${containerEnv:NONE:/x}"), "UNSET": nil}}
	if got := fmt.Sprint(l.Env([]string{"PATH=/bin"}, nil)); got != "[PATH=/bin:/x]" {
		t.Error(got)
	}
}

func TestUpNamesTheMissingProgram(t *testing.T) {
	if _, err := Up(t.Context(), Launch{Env: []string{"PATH=" + t.TempDir()}}); !errors.Is(err, ErrNoProgram) {
		t.Error(err)
	}
}
