package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/snapfs-go/snapfs/internal/testutil/testenv"
)

func TestEveryCommandIsNamedRightAndHasAnExample(t *testing.T) {
	var check func(*cobra.Command)
	check = func(cmd *cobra.Command) {
		if cmd.Short == "" || !strings.Contains(cmd.Example, cmd.Name()) {
			t.Errorf("%s lacks a summary or an example", cmd.CommandPath())
		}
		for _, sub := range cmd.Commands() {
			check(sub)
		}
	}
	for _, e := range commands() {
		root := rootCommand(&cli{}, []string{e.name})
		if built := root.Commands(); len(built) != 1 || built[0].Name() != e.name {
			t.Errorf("%s is listed under another name than its own", e.name)
		}
		check(root)
	}
}

func TestTheClientStaysThin(t *testing.T) {
	out, err := exec.Command(testenv.Program(t, "go", "Go"), "list", "-buildvcs=false", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, heavy := range []string{"net/http", "crypto/tls", "github.com/snapfs-go/snapfs/cas"} {
		if slices.Contains(strings.Fields(string(out)), heavy) {
			t.Errorf("snapfs imports %s, and every command pays for its start-up", heavy)
		}
	}
}
