//go:build linux

package daily

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
	"github.com/snapfs-go/snapfs/internal/testutil/disktest"
)

type mcpClient struct {
	*mcp.ClientSession
	t *testing.T
}

func connect(t *testing.T, w *clitest.World) mcpClient {
	t.Helper()
	return connectTo(t, w.Command("snapfs", "mcp"))
}

func connectTo(t *testing.T, server *exec.Cmd) mcpClient {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).
		Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	disktest.Must(t, err)
	t.Cleanup(func() { disktest.Must(t, session.Close()) })
	return mcpClient{session, t}
}

func (c mcpClient) expect(failure bool, tool string, args fields) string {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: args})
	disktest.Must(c.t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError != failure {
		c.t.Fatalf("%s %v: failed = %v\n%s", tool, args, result.IsError, text)
	}
	return text
}

func (c mcpClient) call(tool string, args fields) string    { return c.expect(false, tool, args) }
func (c mcpClient) refused(tool string, args fields) string { return c.expect(true, tool, args) }

func TestMCPInASandbox(t *testing.T) {
	t.Parallel()
	w := clitest.New(t)
	disktest.Write(t, w.Source, "a=1\n")
	w.Snapfs("mount", w.Source, w.Mount)
	w.Snapfs("mount", w.Outside, "--name", "private")
	w = w.In(w.Mount)
	c := connect(t, w)

	var names []string
	for tool, err := range c.Tools(t.Context(), nil) {
		disktest.Must(t, err)
		names = append(names, tool.Name)
	}
	equal(t, fmt.Sprint(slices.Sorted(slices.Values(names))), "[bisect blame checkpoint comments diff fork list restore undo]")

	contains(t, c.call("diff", fields{}), "No changes")
	w.Sh("echo 2 >a")
	contains(t, c.call("checkpoint", fields{"message": "two", "tag": "v2"}), "checkpoint 1")
	w.Snapfs("run", "--", "touch", "b")
	contains(t, c.call("list", fields{}), "two (v2)", "touch b")
	contains(t, c.call("diff", fields{"of": "v2"}), "-1\n+2\n")
	c.call("undo", fields{})
	equal(t, w.Sh("ls"), "a")
	contains(t, c.call("restore", fields{"revision": "0"}), "checkpoint 3")
	equal(t, w.Sh("cat a"), "1")

	fork := strings.Fields(c.call("fork", fields{"name": "try", "at": "v2"}))
	equal(t, w.In(fork[len(fork)-1]).Sh("cat a; seq 100000 >big"), "2")
	contains(t, c.call("diff", fields{"sandbox": "try"}), "more bytes are left out")
	contains(t, c.call("diff", fields{"sandbox": "try", "stat": true}), "big")

	contains(t, c.refused("list", fields{"sandbox": "private"}), "not one of your sandboxes")
	c.refused("restore", fields{"revision": "99"})
	c.refused("restore", fields{})
	contains(t, c.refused("restore", fields{"revision": "0", "paths": []string{}}), "empty")
	c.refused("fork", fields{"name": "../out"})

	w.Sh("echo 3 >a; snapfs commit")
	commit := w.Sh("snapfs log | awk '$3 == \"commit\" { print $1 }'")
	contains(t, c.refused("undo", fields{"revision": commit}), "changed the source")
	equal(t, w.Sh("cat $P/a"), "3")
	w.Snapfs("undo", commit)
	contains(t, c.refused("undo", fields{"revision": w.Sh("snapfs log -n 1 | cut -d' ' -f1")}), "changed the source")
	equal(t, w.Sh("cat $P/a"), "1")
}

func TestMCPInPlace(t *testing.T) {
	a := newAgent(t, "claude")
	c := connect(t, a.World)
	c.call("checkpoint", fields{})
	a.shell("1", "echo 2 >a; echo 2 >sub/b")
	contains(t, c.call("list", fields{}), "Bash: echo 2")
	contains(t, c.refused("restore", fields{"revision": "0"}), "real files")
	contains(t, c.refused("restore", fields{"revision": "0", "paths": []string{"sub/.."}}), "real files")
	c.refused("restore", fields{"revision": "0", "force": true})
	c.call("restore", fields{"revision": "0", "paths": []string{"a"}})
	equal(t, a.Sh("cat a sub/b"), "1", "2")
}

// Codex gives an MCP server little more than HOME and PATH.
func TestMCPWithStrippedVariables(t *testing.T) {
	t.Parallel()
	for _, strategy := range []string{"snapshot", "filesystem_copy"} {
		t.Run(strategy, func(t *testing.T) {
			t.Parallel()
			w := clitest.New(t)
			disktest.Write(t, w.Source, "a=old\n")
			w = w.In(w.Source)
			w.WithStore(w.Root + "/home/.local/share/snapfs").Snapfs("ls")
			w.Snapfs("mount", ".", w.Mount, "--strategy", strategy)
			c := connectTo(t, w.Command("snapfs", "run", "--no-step", "--", "sh", "-c", `exec env -i HOME="$HOME" PATH="$PATH" snapfs mcp`))
			c.call("checkpoint", fields{})
			w.Sh("echo user >$P/a; echo agent >$M/a")
			c.call("restore", fields{"revision": "0", "paths": []string{"a"}})
			equal(t, w.Sh("cat $P/a $M/a"), "user", "old")
		})
	}
}
