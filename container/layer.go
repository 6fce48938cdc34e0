package container

import "github.com/snapfs-go/snapfs/snapshot"

// root is the root of every layer's trees. Its own attributes are not tracked.
func root() snapshot.Entry { return snapshot.Entry{Type: snapshot.TypeDir, Perm: 0o755} }

// Align returns the layers, which are of one image, each widened to all the
// paths that any of them knows. Their Files can then be compared and merged
// like whole filesystems.
func Align(trees *snapshot.Store, layers ...snapshot.Layer) (aligned []snapshot.Layer, err error) {
	for _, l := range layers {
		for _, other := range layers {
			if l.Image, l.Files, err = widen(trees, l.Image, l.Files, other.Image); err != nil {
				return nil, err
			}
		}
		aligned = append(aligned, l)
	}
	return aligned, nil
}

// Alike reports whether two layers hold the same files, times aside.
func Alike(trees *snapshot.Store, a, b snapshot.Layer) (bool, error) {
	if a == b {
		return true, nil
	}
	layers, err := Align(trees, a, b)
	if err != nil {
		return false, err
	}
	p := &plan{trees: trees, same: func(a, b snapshot.Entry) bool { return a.Same(b) && a.UID == b.UID && a.GID == b.GID }}
	err = p.compare("", layers[0].Files, layers[1].Files)
	return p.empty(), err
}

// widen adds to both sides of a layer's directory what only more knows of the image.
func widen(trees *snapshot.Store, image, files, more snapshot.Entry) (_, _ snapshot.Entry, err error) {
	if !image.IsDir() || !more.IsDir() || !files.IsDir() || image.Content == more.Content {
		return image, files, nil
	}
	var edits sides
	err = trees.DiffDir(image, more, func(known, other snapshot.Entry) error {
		file, err := trees.Lookup(files, other.Name)
		if err != nil || !other.Exists() {
			return err
		}
		nextKnown, nextFile := other, other
		if known.Exists() {
			nextKnown, nextFile, err = widen(trees, known, file, other)
		} else if file.Exists() {
			nextFile = file
		}
		edits.set(other.Name, known, nextKnown, file, nextFile)
		return err
	})
	if err != nil {
		return image, files, err
	}
	return edits.apply(trees, image, files)
}

// sides collects the edits to one directory on both sides of a layer.
type sides struct{ image, files []snapshot.Entry }

func (s *sides) set(name string, oldImage, image, oldFile, file snapshot.Entry) {
	oldImage.Name, image.Name, oldFile.Name, file.Name = name, name, name, name
	if image != oldImage {
		s.image = append(s.image, image)
	}
	if file != oldFile {
		s.files = append(s.files, file)
	}
}

func (s *sides) apply(trees *snapshot.Store, image, files snapshot.Entry) (_, _ snapshot.Entry, err error) {
	if len(s.image) > 0 {
		image, err = trees.EditDir(image, s.image)
	}
	if len(s.files) > 0 && err == nil {
		files, err = trees.EditDir(files, s.files)
	}
	return image, files, err
}

// holding returns e as a directory with the entries of dir.
func holding(e, dir snapshot.Entry) snapshot.Entry {
	if !dir.IsDir() {
		dir = snapshot.Entry{}
	}
	e.Content, e.Subdirs, e.HasLinks = dir.Content, dir.Subdirs, dir.HasLinks
	return e
}
