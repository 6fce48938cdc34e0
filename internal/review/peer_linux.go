package review

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// refuseOtherUser fails if a connection is known to come from another user than this
// one or root. The secret alone would not keep them out: it is on the browser's
// command line, which every user can read.
func refuseOtherUser(conn net.Conn) error {
	// The peer's own socket has our two addresses the other way round.
	local, remote := tableAddress(conn.RemoteAddr()), tableAddress(conn.LocalAddr())
	// An IPv6 socket can reach an IPv4 address. Its row then ends in the same digits.
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		uid, err := ownerOf(table, local, remote)
		switch {
		case err != nil:
			return fmt.Errorf("cannot tell which user is asking: %w", err)
		case uid == "0" || uid == strconv.Itoa(os.Geteuid()):
			return nil
		case uid != "":
			return errors.New("this page is another user's")
		}
	}
	return errors.New("cannot tell which user is asking, so the page is refused")
}

// tableAddress writes an IPv4 address as the kernel's tables of sockets do.
func tableAddress(address net.Addr) string {
	tcp := address.(*net.TCPAddr)
	return fmt.Sprintf("%08X:%04X", binary.NativeEndian.Uint32(tcp.IP.To4()), tcp.Port)
}

// ownerOf returns the user of the established socket with those addresses, or "". A
// socket that has been closed is listed as root's, so it must not count.
func ownerOf(table, local, remote string) (uid string, err error) {
	f, err := os.Open(table)
	if err != nil {
		return "", err
	}
	defer f.Close()
	const established = "01"
	rows := bufio.NewScanner(f)
	for rows.Scan() {
		fields := strings.Fields(rows.Text())
		if len(fields) > 7 && strings.HasSuffix(fields[1], local) && strings.HasSuffix(fields[2], remote) && fields[3] == established {
			return fields[7], nil
		}
	}
	return "", rows.Err()
}
