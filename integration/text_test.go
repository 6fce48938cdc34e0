package integration

import (
	"strings"
	"testing"

	"github.com/snapfs-go/snapfs/internal/testutil/clitest"
)

// A message must not let an argument act on the terminal, pass for a line of
// its own or flood the screen.
func TestMessagesKeepArgumentsAsText(t *testing.T) {
	t.Parallel()
	w := clitest.New(t).In("/")
	w.Sh("echo x >$P/f; snapfs mount $P $M --name one")
	w = w.With("SNAPFS_SANDBOX=one")
	file := w.Source + "/f/"
	for _, text := range []string{"a\x1b[2Jb\nsnapfs: forged", strings.Repeat("x", 100_000)} {
		for _, args := range [][]string{
			{"ls", "--store", file + text}, {"doctor", "--store", file + text}, {"status", "-s", text},
			{"mount", w.Source, "--config", file + text}, {"mount", file + text}, {"mount", w.Source, file + text},
			{"mount", w.Source, "--strategy", text}, {"mount", w.Source, "--type", text}, {"mount", w.Source, "--name", text},
			{"mount", w.Source, "--max-size", text}, {"mount", "sqlite:" + file + text},
			{"restore", text}, {"restore", "0", text}, {"cat", text}, {"commit", text}, {"checkpoint", "--tag", text},
			{"export", "0", file + text}, {"push", file + text}, {"ls", file + text}, {"fork", text},
			{"run", "--in", text, "--", "true"}, {"run", "--result", file + text, "--", "true"},
			{"run", "--confine", "--allow-write", file + text, "--", "true"},
			{"hook", "install", text}, {"gc", "--older-than", text}, {"status", "--" + text}, {text},
		} {
			r := w.Try("snapfs", args...)
			said := r.Stdout + r.Stderr
			if r.Code == 0 || strings.Contains(said, "\x1b") || strings.Contains(said, "\nsnapfs: forged") || len(said) > 8000 {
				t.Errorf("snapfs %.40q ended with %d, and said in %d bytes: %.300q", args, r.Code, len(said), said)
			}
		}
	}
}
