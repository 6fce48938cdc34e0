package engine

import (
	"bytes"
	"context"

	"github.com/snapfs-go/snapfs/changeset"
	"github.com/snapfs-go/snapfs/internal/config/names"
	"github.com/snapfs-go/snapfs/internal/engine/history"
	"github.com/snapfs-go/snapfs/internal/ui/notify"
	"github.com/snapfs-go/snapfs/internal/ui/phrase"
	"github.com/snapfs-go/snapfs/snapshot"
)

// maxSearched is the size of the largest file that is searched for a sandbox's path.
// The scripts and settings in which tools record their place are far smaller.
const maxSearched = 64 << 10

// warnOfOwnPath lists the symlinks and text files among a commit's changes that name
// the sandbox's own directory, as a virtualenv does that was used there.
func (s *sandbox) warnOfOwnPath(ctx context.Context, before, after snapshot.Entry) {
	if s.rec.InPlace() {
		return
	}
	found, err := s.namingOwnPath(ctx, before, after)
	if err != nil {
		notify.Notef(ctx, "cannot look for files that name the sandbox's directory: %v", err)
	} else if len(found) > 0 {
		notify.Notef(ctx, "warning: these name the sandbox's own directory, %s, which goes when the sandbox does:%s\n"+
			"Make them again in %s, as by reinstalling a virtualenv.", phrase.Quote(s.rec.Path()), phrase.Paths(found), phrase.Quote(s.rec.Source()))
	}
}

func (s *sandbox) namingOwnPath(ctx context.Context, before, after snapshot.Entry) (found []string, _ error) {
	changes, err := changeset.Diff(ctx, s.rec.Trees, before, after, changeset.DiffOptions{NoRenames: true, NoIgnore: true})
	if err != nil {
		return nil, err
	}
	for _, c := range changes {
		text := []byte(c.New.Target)
		if c.New.Type == snapshot.TypeFile && c.New.Size <= maxSearched && !history.InGitDir(c.Path) {
			if text, err = s.rec.Trees.ReadFile(c.New); err != nil {
				return nil, err
			}
		}
		if namesPath(text, s.rec.Path()) {
			found = append(found, c.Path)
		}
	}
	return found, nil
}

// namesPath reports whether text, unless it is binary, has the path dir or one below it.
func namesPath(text []byte, dir string) bool {
	if bytes.IndexByte(text, 0) >= 0 {
		return false
	}
	for {
		var found bool
		if _, text, found = bytes.Cut(text, []byte(dir)); !found {
			return false
		}
		// A longer name, such as DIR-2, is another directory's.
		if len(text) == 0 || !names.Allowed(rune(text[0])) {
			return true
		}
	}
}
