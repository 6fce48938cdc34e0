// Package apparmor words the lasting fixes for what Ubuntu's AppArmor rules refuse.
// It changes nothing itself.
package apparmor

import (
	"os"
	"path/filepath"
	"strings"
)

const (
	profileDir       = "/etc/apparmor.d"
	fusermountFile   = "/etc/apparmor.d/fusermount3"
	fusermountExtras = "/etc/apparmor.d/local/fusermount3"
)

// Profile returns the lines of a profile that lets the programs in dir make user
// namespaces, and restricts nothing. scripts/deb/apparmor is this for /usr/bin.
func Profile(dir string) []string {
	return []string{
		"abi <abi/4.0>,",
		"profile " + profileName(dir) + ` "` + literal(dir) + `/snapfs{,d}" flags=(unconfined) {`,
		"  userns,",
		"}",
	}
}

// profileName keeps the profiles of two installations from replacing each other.
func profileName(dir string) string {
	if dir == "/usr/bin" {
		return "snapfs"
	}
	return "snapfs" + strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' {
			return r
		}
		return '.'
	}, dir)
}

// AllowNamespaces returns a command that installs and loads the [Profile] for dir.
func AllowNamespaces(dir string) string {
	file := filepath.Join(profileDir, profileName(dir))
	return printLines(Profile(dir)) + " | sudo tee " + file + " && sudo apparmor_parser -r " + file
}

// ConfinesFusermount reports whether fusermount3 has a profile, which limits where
// it mounts.
func ConfinesFusermount() bool {
	_, err := os.Stat(fusermountFile)
	return err == nil
}

// AllowMounts returns a command that lets fusermount3 mount sandboxes at dir and below.
func AllowMounts(dir string) string {
	below := `"` + literal(strings.TrimSuffix(dir, "/")) + `/{,**/}",`
	rules := []string{"mount fstype=fuse.snapfs* options=(rw,nosuid,nodev) -> " + below, "umount " + below}
	return printLines(rules) + " | sudo tee -a " + fusermountExtras + " && sudo apparmor_parser -r " + fusermountFile
}

// literal keeps a path from being read as a pattern.
func literal(path string) string {
	var escaped strings.Builder
	for _, b := range []byte(path) {
		if strings.IndexByte(`\"*?[]{}^@`, b) >= 0 {
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(b)
	}
	return escaped.String()
}

func printLines(lines []string) string {
	command := `printf '%s\n'`
	for _, line := range lines {
		command += " '" + strings.ReplaceAll(line, "'", `'\''`) + "'"
	}
	return command
}
