package hooks

import (
	"os"
	"path/filepath"
	"slices"

	"github.com/snapfs-go/snapfs/internal/rpc/api"
	"github.com/snapfs-go/snapfs/internal/sys/abspath"
)

// userPlace says where an agent keeps the settings for all of a user's projects: in file,
// below the directory that variable names, or else below dir in the home directory.
type userPlace struct{ variable, dir, file string }

// UserSettings returns the agent's file of settings for all of the user's projects.
func (a Agent) UserSettings() (string, error) {
	if dir := os.Getenv(a.user.variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, a.user.file), nil
	}
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return "", api.Errorf(api.ErrInvalid, "cannot find your settings of %s; set HOME or %s", a.Name, a.user.variable)
	}
	return filepath.Join(home, a.user.dir, a.user.file), nil
}

// ProjectSettings returns the files that are to have the hooks of the project that holds
// dir, the outermost first. One is in the nearest directory with a repository or such a
// file. An agent that reads settings only where it starts needs one in dir too. Any other
// on the way up that has the hooks is kept alike.
func (a Agent) ProjectSettings(dir string, local bool) ([]string, error) {
	name := a.settings
	if local {
		if name = a.localSettings; name == "" {
			return nil, api.Errorf(api.ErrInvalid, "%s has no local settings; leave out --local", a.Name)
		}
	}
	if dir == "" || dir == homeDir() {
		return nil, api.Errorf(api.ErrInvalid, "hooks belong to a project; change to its directory first, or use --user for all your projects")
	}
	dirs := upToRepository(dir)
	nearest := max(0, slices.IndexFunc(dirs, func(d string) bool { return exists(d, name) || exists(d, ".git") }))
	var files []string
	for i, d := range slices.Backward(dirs) {
		file := filepath.Join(d, name)
		if i == nearest || i == 0 && a.startDirOnly || a.read(file).program != "" {
			files = append(files, file)
		}
	}
	return files, nil
}

// homeDir returns the user's home directory, with symlinks resolved, or "".
func homeDir() string {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return ""
	}
	return resolve(filepath.Clean(home))
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// upToRepository lists dir and the directories above it, up to the first with a repository.
// It stops short of the home directory, and of any that holds that.
func upToRepository(dir string) []string {
	dirs, home := []string{dir}, homeDir()
	for !exists(dir, ".git") {
		dir = filepath.Dir(dir)
		if dir == filepath.Dir(dir) || abspath.Within(home, dir) {
			break
		}
		dirs = append(dirs, dir)
	}
	return dirs
}

// projectOf returns the project that holds dir, if there clearly is one: the nearest
// directory with a repository or with snapfs's settings. Hooks for all of a user's projects
// record nowhere else, since they would copy whatever directory the agent starts in.
func projectOf(dir string) (root string, found bool) {
	for _, d := range upToRepository(dir) {
		shared := abspath.Within(homeDir(), d) || slices.Contains([]string{"/", "/tmp", "/var/tmp", filepath.Clean(os.TempDir())}, d)
		if !shared && (exists(d, ".git") || exists(d, ".snapfs.toml")) {
			return d, true
		}
	}
	return dir, false
}
