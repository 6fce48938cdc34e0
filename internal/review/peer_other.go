//go:build !linux

package review

import "net"

// refuseOtherUser lets everyone in who has the secret: only Linux says whose a socket is.
func refuseOtherUser(net.Conn) error { return nil }
