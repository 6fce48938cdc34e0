package hostrun

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// rootsSSHFiles lists the settings files that ssh accepts because they are root's.
//
// In a user namespace root's files seem to be nobody's, and ssh refuses to start. So
// the keeper covers them with copies. They are chosen here, where their true owner
// shows, so that a file which ssh would refuse outside is still refused.
func rootsSSHFiles(home string) []string {
	var found sshFiles
	// ssh does not check the owner of the system's main file, only of what that includes.
	for _, dir := range []string{"/etc/ssh", "/usr/etc/ssh", "/usr/local/etc/ssh"} {
		found.followIncludes(filepath.Join(dir, "ssh_config"), dir, home)
	}
	if filepath.IsAbs(home) {
		found.add(filepath.Join(home, ".ssh/config"), filepath.Join(home, ".ssh"), home)
	}
	return found.roots
}

type sshFiles struct{ seen, roots []string }

// add takes in a file whose relative includes lie in dir.
func (f *sshFiles) add(path, dir, home string) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || slices.Contains(f.seen, path) {
		return
	}
	f.seen = append(f.seen, path)
	var st syscall.Stat_t
	if syscall.Stat(path, &st) != nil || st.Mode&syscall.S_IFMT != syscall.S_IFREG {
		return
	}
	if f.followIncludes(path, dir, home) && st.Uid == 0 && st.Mode&0o022 == 0 {
		f.roots = append(f.roots, path)
	}
}

// followIncludes reports false if the file cannot be read, and then ssh skips it too.
func (f *sshFiles) followIncludes(path, dir, home string) bool {
	text, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	separates := func(r rune) bool { return strings.ContainsRune(" \t\r\n=\"", r) }
	for line := range strings.Lines(string(text)) {
		words := strings.FieldsFunc(line, separates)
		if len(words) == 0 || !strings.EqualFold(words[0], "Include") {
			continue
		}
		for _, pattern := range words[1:] {
			if inHome, ok := strings.CutPrefix(pattern, "~/"); ok {
				pattern = filepath.Join(home, inHome)
			} else if !filepath.IsAbs(pattern) {
				pattern = filepath.Join(dir, pattern)
			}
			matches, _ := filepath.Glob(pattern) // A bad pattern is ssh's to report.
			for _, match := range matches {
				f.add(match, dir, home)
			}
		}
	}
	return true
}
