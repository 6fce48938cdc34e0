package compat

import "testing"

// The release made a sandbox of a linked worktree only by force, with the .git file
// as it is. Such a sandbox goes on sharing the real repository.
func TestForcedSandboxOfALinkedWorktreeKeepsWorking(t *testing.T) {
	released, today := worlds(t)
	released.Sh(`cd "$T"; git init -q -b main; echo old >f; git add f; git commit -qm first
		git worktree add -q -b feat "$WORK/linked"; cd "$WORK"
		snapfs mount linked "$M" --name s --force; echo new >"$M/f"; snapfs daemon stop`)
	got := today.Sh(`cd "$WORK"; echo g >linked/g; snapfs mount -s s >/dev/null
		snapfs update -s s >/dev/null; snapfs diff -s s --name-status | cut -f2; snapfs commit -s s >/dev/null
		cmp linked/.git "$M/.git"; cat linked/f "$M/g"; git -C linked status --porcelain`)
	if want := "f\nnew\ng\n M f\n?? g"; got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
