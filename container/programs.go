package container

import (
	"archive/tar"
	"context"
	"debug/elf"
	"encoding/binary"
	"fmt"
	"io"
)

// The Engine API can neither delete a file nor keep a container without a
// process, and an image may have no program to do it, or a step may have broken
// them. So these two programs are copied in. Each is a few system calls.
const (
	// idler sleeps until it is killed.
	idler = "/.snapfs-idle"
	// remover unlinks each argument, or removes it as an empty directory. It
	// never descends, so it cannot stray into a mount.
	remover = "/.snapfs-remove"
)

func machineCode(arch, program string) (elf.Machine, []byte) {
	switch {
	case arch == "amd64" && program == idler:
		return elf.EM_X86_64, []byte{
			0xb8, 34, 0, 0, 0, 0x0f, 0x05, // again: pause()
			0xeb, 0xf7, // jmp again
		}
	case arch == "amd64":
		return elf.EM_X86_64, []byte{
			0x58, 0x58, // drop argc and argv[0]
			0x5f,             // next: pop rdi
			0x48, 0x85, 0xff, // test rdi, rdi
			0x74, 0x10, // jz done
			0xb8, 87, 0, 0, 0, 0x0f, 0x05, // unlink(rdi)
			0xb8, 84, 0, 0, 0, 0x0f, 0x05, // rmdir(rdi)
			0xeb, 0xea, // jmp next
			0xb8, 60, 0, 0, 0, 0x0f, 0x05, // done: exit(rdi)
		}
	case arch == "arm64" && program == idler:
		return elf.EM_AARCH64, words(
			0xd2800000, 0xd2800001, 0xd2800002, 0xd2800003, // again: x0 to x3 = 0
			0xd2800928, 0xd4000001, // ppoll()
			0x17fffffa, // b again
		)
	case arch == "arm64":
		return elf.EM_AARCH64, words(
			0x910043f4,                         // x20 = &argv[1]
			0xf8408681,                         // next: x1 = *x20++
			0xb4000121,                         // cbz x1, done
			0xd2800468,                         // x8 = unlinkat
			0x92800c60, 0xd2800002, 0xd4000001, // unlinkat(AT_FDCWD, x1, 0)
			0x92800c60, 0xd2804002, 0xd4000001, // unlinkat(AT_FDCWD, x1, AT_REMOVEDIR)
			0x17fffff7,                         // b next
			0xd2800000, 0xd2800ba8, 0xd4000001, // done: exit(0)
		)
	}
	return elf.EM_NONE, nil
}

func words(instructions ...uint32) []byte {
	code, _ := binary.Append(nil, binary.LittleEndian, instructions) // numbers always encode
	return code
}

// executable returns one of the programs as a static ELF file.
func executable(arch, program string) ([]byte, error) {
	machine, code := machineCode(arch, program)
	if code == nil {
		return nil, fmt.Errorf("the engine runs on %s, and only amd64 and arm64 are supported", arch)
	}
	const address, headerSize, segmentSize = 0x400000, 64, 56
	size := uint64(headerSize + segmentSize + len(code))
	file, err := binary.Append(nil, binary.LittleEndian, struct {
		elf.Header64
		elf.Prog64
	}{elf.Header64{
		Ident: [elf.EI_NIDENT]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Type:  uint16(elf.ET_EXEC), Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
		Entry: address + headerSize + segmentSize, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
	}, elf.Prog64{
		Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X), Vaddr: address, Filesz: size, Memsz: size, Align: 0x10000,
	}})
	return append(file, code...), err
}

func (e *Engine) archiveProgram(w *tar.Writer, program string) error {
	file, err := executable(e.arch, program)
	if err == nil {
		err = w.WriteHeader(&tar.Header{Name: program[1:], Mode: 0o755, Size: int64(len(file))})
	}
	if err == nil {
		_, err = w.Write(file)
	}
	return err
}

// remove deletes paths, each directory after what it holds, with the remover
// that has been copied in. That goes last.
func (c *Container) remove(ctx context.Context, paths []string) error {
	const room = 100 << 10 // well within any limit on arguments
	args, size := []string{remover}, 0
	for i, path := range append(paths, remover[1:]) {
		args, size = append(args, "/"+path), size+len(path)+16
		if size < room && i < len(paths) {
			continue
		}
		status, err := c.execute(ctx, Command{Args: args, User: "0", Dir: "/", Stdout: io.Discard, Stderr: io.Discard})
		if err != nil {
			return err
		}
		if status != 0 {
			return fmt.Errorf("deleting files ended with status %d", status)
		}
		args, size = []string{remover}, 0
	}
	return nil
}
