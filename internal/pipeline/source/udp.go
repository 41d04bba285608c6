package source

import (
	"errors"
	"fmt"
	"net"
)

const (
	maxDatagramBytes = 64 << 10
	// socketBufferBytes is asked of the operating system, to ride out bursts.
	socketBufferBytes = 16 << 20
)

// UDP makes a record of each datagram. Its key is the sender's address.
type UDP struct {
	conn *net.UDPConn
}

// ListenUDP binds an address.
func ListenUDP(address string) (*UDP, error) {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return nil, err
	}
	u := &UDP{conn: conn.(*net.UDPConn)}
	if err := u.enlargeBuffer(); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return u, nil
}

// Close implements Source.
func (u *UDP) Close() error { return u.conn.Close() }

func (u *UDP) String() string { return fmt.Sprint("UDP ", u.conn.LocalAddr()) }
