package gitview

import (
	"strings"

	"github.com/snapfs-go/snapfs/internal/git/gitstate"
	"github.com/snapfs-go/snapfs/snapshot"
)

// In the reftable format, the repository and each worktree keep their refs in tables
// of their own. To join or split those, they are turned into files and back.

// joinTables is join for a whole git directory in the reftable format.
func joinTables(trees *snapshot.Store, shared, own snapshot.Entry) (snapshot.Entry, error) {
	files, err := asFiles(trees, shared, own)
	if err != nil {
		return shared, err
	}
	joined, err := join(trees, "", files[0], files[1])
	if err != nil {
		return shared, err
	}
	return gitstate.AsTables(trees, joined, shared, own)
}

// splitTables is split in the reftable format.
func splitTables(trees *snapshot.Store, repository snapshot.Entry, worktree string, before, after snapshot.Entry,
) (snapshot.Entry, error) {
	ownDir := "worktrees/" + worktree
	own, err := trees.Find(repository, ownDir)
	if err != nil {
		return repository, err
	}
	files, err := asFiles(trees, repository, own, before, after)
	if err != nil {
		return repository, err
	}
	changed, err := trees.Edit(files[0], map[string]snapshot.Entry{ownDir: files[1]})
	if err != nil {
		return repository, err
	}
	if changed, err = split(trees, changed, worktree, files[2], files[3]); err != nil {
		return repository, err
	}
	changedOwn, err := trees.Find(changed, ownDir)
	if err != nil {
		return repository, err
	}
	if changedOwn, err = gitstate.AsTables(trees, changedOwn, own, after); err != nil {
		return repository, err
	}
	if changed, err = gitstate.AsTables(trees, changed, repository, after); err != nil {
		return repository, err
	}
	return trees.Edit(changed, map[string]snapshot.Entry{ownDir: changedOwn})
}

// asFiles returns git directories in the files format.
func asFiles(trees *snapshot.Store, gitDirs ...snapshot.Entry) (converted []snapshot.Entry, _ error) {
	for _, dir := range gitDirs {
		dir, err := gitstate.AsFiles(trees, dir)
		if err == nil {
			dir, err = unpackPrivateRefs(trees, dir)
		}
		if err != nil {
			return nil, err
		}
		converted = append(converted, dir)
	}
	return converted, nil
}

// unpackPrivateRefs moves a worktree's own refs out of packed-refs, which is shared.
func unpackPrivateRefs(trees *snapshot.Store, gitDir snapshot.Entry) (snapshot.Entry, error) {
	packed, err := trees.Lookup(gitDir, "packed-refs")
	if err != nil || !packed.Exists() {
		return gitDir, err
	}
	data, err := trees.ReadFile(packed)
	if err != nil {
		return gitDir, err
	}
	edits := map[string]snapshot.Entry{}
	var shared strings.Builder
	for line := range strings.Lines(string(data)) {
		id, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		if isShared(name) {
			shared.WriteString(line)
		} else if edits[name], err = trees.WriteFile(packed, strings.NewReader(id+"\n")); err != nil {
			return gitDir, err
		}
	}
	if edits["packed-refs"], err = trees.WriteFile(packed, strings.NewReader(shared.String())); err != nil {
		return gitDir, err
	}
	return editWithParents(trees, gitDir, edits)
}
