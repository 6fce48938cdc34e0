package engine

import (
	"context"
	"os"
	"path/filepath"
	"regexp"

	"github.com/snapfs-go/snapfs/internal/sys/environ"
	"github.com/snapfs-go/snapfs/snapshot"
)

var sha256Setting = regexp.MustCompile(`(?im)^\s*objectformat\s*=\s*"?sha256`)

// usesSHA256 reports whether the repository that a patch is meant for names its
// objects by SHA-256. That is the sandbox's own, or else the one that holds its source.
func (s *sandbox) usesSHA256(ctx context.Context) (bool, error) {
	const longestConfig = 16 << 20
	st := s.rec.State()
	for _, tree := range []snapshot.Entry{st.Head.Base, st.Work} {
		config, err := s.rec.Trees.Find(tree, ".git/config")
		if err != nil {
			return false, err
		}
		if config.Type == snapshot.TypeFile && config.Size <= longestConfig {
			text, err := s.rec.Trees.ReadFile(config)
			return sha256Setting.Match(text), err
		}
	}
	for dir := s.rec.Source(); filepath.IsAbs(dir) && dir != "/"; dir = filepath.Dir(dir) {
		gitDir := filepath.Join(dir, ".git")
		if _, err := os.Lstat(gitDir); err == nil {
			// Where git cannot read the repository, no patch applies to it in either format.
			format, _ := environ.Command(ctx, "", nil, "git", "--git-dir", gitDir, "rev-parse", "--show-object-format").Output()
			return string(format) == "sha256\n", nil
		}
	}
	return false, nil
}
