package gitstate

import (
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/snapfs-go/snapfs/snapshot"
)

// validRef reports whether name is a path below refs/ that a tree can hold.
func validRef(name string) bool {
	return strings.HasPrefix(name, "refs/") && !strings.Contains(name, "\x00") && fs.ValidPath(strings.ToValidUTF8(name, "?"))
}

func parsePacked(data []byte) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(string(data)) {
		if id, name, _ := strings.Cut(strings.TrimSpace(line), " "); validRef(name) {
			refs[name] = id
		}
	}
	return refs
}

func (s *State) readRefs() (map[string]string, error) {
	if s.stack != nil {
		refs := maps.Clone(s.stack.Refs)
		maps.DeleteFunc(refs, func(name, _ string) bool { return !validRef(name) })
		return refs, nil
	}
	packed, err := s.ReadFile("packed-refs")
	if err != nil {
		return nil, err
	}
	refs := parsePacked(packed)
	return refs, s.eachFile("refs", func(name string, _ snapshot.Entry) error {
		data, err := s.ReadFile(name)
		if value := strings.TrimSpace(string(data)); value != "" {
			refs[name] = value
		}
		return err
	})
}

// RefFiles returns the files to write, by path, for s to have exactly the given
// refs. A file without content is to be removed.
func (s *State) RefFiles(refs map[string]string) (map[string]string, error) {
	if s.stack != nil {
		all := maps.Clone(s.stack.Refs)
		maps.DeleteFunc(all, func(name, _ string) bool { return validRef(name) })
		maps.Copy(all, refs)
		return s.stack.Add(all, nil)
	}
	files := map[string]string{}
	for name, value := range refs {
		if s.Refs[name] != value {
			files[name] = value + "\n"
		}
	}
	packed, err := s.ReadFile("packed-refs")
	if err != nil {
		return nil, err
	}
	for name := range s.Refs {
		if refs[name] == "" {
			files[name] = ""
		}
	}
	var kept strings.Builder
	drop := false
	for line := range strings.Lines(string(packed)) {
		// A line with ^ gives the commit behind the tag on the line before.
		if !strings.HasPrefix(line, "^") {
			_, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			drop = validRef(name) && refs[name] == ""
		}
		if !drop {
			kept.WriteString(line)
		}
	}
	if kept.Len() != len(packed) {
		files["packed-refs"] = kept.String()
	}
	return files, nil
}

// MergeRefs returns the refs of ours with the changes from base to theirs. Where
// both changed one, or a new name cannot stand beside one of ours, as a and a/b
// cannot, ours stays and the name is listed.
func MergeRefs(base, ours, theirs map[string]string) (merged map[string]string, diverged []string) {
	merged = maps.Clone(ours)
	for name, value := range base {
		if theirs[name] == "" && ours[name] == value {
			delete(merged, name)
		} else if theirs[name] == "" && ours[name] != "" {
			diverged = append(diverged, name)
		}
	}
	names := slices.Sorted(maps.Keys(merged))
	for name, value := range theirs {
		switch {
		case value == base[name] || value == ours[name]:
		case ours[name] == base[name] && !nests(names, name):
			merged[name] = value
		default:
			diverged = append(diverged, name)
		}
	}
	slices.Sort(diverged)
	return merged, diverged
}

// Nests reports whether name would lie above or below one of refs.
func Nests(refs map[string]string, name string) bool {
	return nests(slices.Sorted(maps.Keys(refs)), name)
}

func nests(sorted []string, name string) bool {
	if i, _ := slices.BinarySearch(sorted, name+"/"); i < len(sorted) && snapshot.Within(sorted[i], name) {
		return true
	}
	for name != "" {
		name, _ = snapshot.Split(name)
		if _, found := slices.BinarySearch(sorted, name); found {
			return true
		}
	}
	return false
}

// KeepRef names a ref that keeps a commit of a sandbox from being lost.
func KeepRef(sandbox, id string) string {
	safe := func(r rune) rune {
		if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
			return r
		}
		return '_'
	}
	return "refs/snapfs/" + strings.Map(safe, sandbox+"-"+id[:min(len(id), 12)])
}
