package source

import (
	"context"
	"encoding/binary"
	"net/netip"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

func (u *UDP) enlargeBuffer() error { return control(u.conn, enlargeBuffer) }

// Read implements engine.Source.
func (u *UDP) Read(ctx context.Context, q *engine.Queue) error {
	var records [messagesPerRead]record.Record
	return receive(ctx, u.conn, maxDatagramBytes, func(messages []message) {
		now := time.Now()
		for i := range messages {
			r := &records[i]
			r.Key, r.Value, r.Time = senderOf(messages[i].address).AppendTo(r.Key[:0]), messages[i].data, now
		}
		q.Offer(records[:len(messages)])
	})
}

func senderOf(address []byte) netip.AddrPort {
	port := binary.BigEndian.Uint16(address[2:])
	if binary.NativeEndian.Uint16(address) == unix.AF_INET {
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte(address[4:])), port)
	}
	return netip.AddrPortFrom(netip.AddrFrom16([16]byte(address[8:])).Unmap(), port)
}

// SystemDrops implements engine.Dropper.
func (u *UDP) SystemDrops() int64 {
	var memory [unix.SK_MEMINFO_VARS]uint32
	size := uint32(unsafe.Sizeof(memory))
	_ = control(u.conn, func(fd int) error { // a kernel that cannot say leaves it zero
		_, _, errno := unix.Syscall6(unix.SYS_GETSOCKOPT, uintptr(fd), unix.SOL_SOCKET, unix.SO_MEMINFO,
			uintptr(unsafe.Pointer(&memory)), uintptr(unsafe.Pointer(&size)), 0)
		return errno
	})
	return int64(memory[unix.SK_MEMINFO_DROPS])
}
