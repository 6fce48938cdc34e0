// Package xdg knows the default places of a user's store and settings. Each is
// "" if the environment names no home.
package xdg

import (
	"os"
	"path/filepath"
)

// Store is the store of a command that names none.
func Store() string { return place("XDG_DATA_HOME", ".local/share", "snapfs") }

// Settings is the user's file of settings.
func Settings() string { return place("XDG_CONFIG_HOME", ".config", "snapfs/config.toml") }

// place follows the XDG rules, under which a relative base does not count.
func place(variable, inHome, name string) string {
	if base := os.Getenv(variable); filepath.IsAbs(base) {
		return filepath.Join(base, name)
	}
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, inHome, name)
	}
	return ""
}
