package container

import (
	"archive/tar"
	"bytes"
	"debug/elf"
	"io"
	"os"
	"path"
	"slices"
	"strings"
)

// libraryDir is where archiveProcess puts shared libraries.
const libraryDir = "/libraries"

// archiveProcess writes the program of the process at proc, as name. One that was
// built with cgo comes with its loader and the libraries that it has loaded.
func archiveProcess(w *tar.Writer, proc, name string) error {
	if err := archiveFile(w, proc+"/exe", name); err != nil {
		return err
	}
	loader, err := loaderOf(proc + "/exe")
	if err != nil || loader == "" {
		return err
	}
	if err := archiveFile(w, loader, loader); err != nil {
		return err
	}
	maps, err := os.ReadFile(proc + "/maps")
	if err != nil {
		return err
	}
	var files []string
	for line := range strings.Lines(string(maps)) {
		// The fields are the addresses, permissions, offset, device, inode and path.
		if fields := strings.Fields(line); len(fields) > 5 && strings.Contains(fields[1], "x") && path.IsAbs(fields[5]) {
			files = append(files, fields[5])
		}
	}
	for _, file := range slices.Compact(files) {
		if name := libraryName(file); name != "" {
			if err := archiveFile(w, file, path.Join(libraryDir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// loaderOf returns the path of a program's dynamic loader, or "" for a static program.
func loaderOf(program string) (string, error) {
	f, err := elf.Open(program)
	if err != nil {
		return "", err
	}
	defer f.Close()
	for _, segment := range f.Progs {
		if segment.Type == elf.PT_INTERP {
			name, err := io.ReadAll(segment.Open())
			return string(bytes.TrimRight(name, "\x00")), err
		}
	}
	return "", nil
}

// libraryName returns the name by which programs ask for a library, or "" for any other file.
func libraryName(file string) string {
	f, err := elf.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	names, err := f.DynString(elf.DT_SONAME)
	if err != nil || len(names) == 0 {
		return ""
	}
	return names[0]
}

func archiveFile(w *tar.Writer, file, name string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := w.WriteHeader(&tar.Header{Name: name[1:], Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(w, f)
	return err
}
