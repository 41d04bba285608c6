package source

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/gopacket/gopacket/layers"
	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/pcapfilter"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const (
	maxPacketBytes = 128 << 10 // offloading makes packets larger than any link's
	macBytes       = 12
)

// liveInterface captures packets with an AF_PACKET socket.
type liveInterface struct {
	name     string
	socket   *os.File
	link     layers.LinkType
	loopback bool
	drops    atomic.Int64
}

// OpenInterface starts capturing the packets that pass a filter, which the kernel applies.
func OpenInterface(name string, filter pcapfilter.Filter, promiscuous bool) (Source, error) {
	device, err := net.InterfaceByName(name)
	if err != nil {
		return nil, fmt.Errorf("there is no network interface %q; `ip link` lists them", name)
	}
	l := &liveInterface{name: name, link: layers.LinkTypeEthernet, loopback: device.Flags&net.FlagLoopback != 0}
	kind := unix.SOCK_RAW
	if !l.loopback && len(device.HardwareAddr) != macBytes/2 {
		kind, l.link = unix.SOCK_DGRAM, layers.LinkTypeRaw
	}
	// With protocol 0 nothing arrives before the bind, and so nothing gets past the filter.
	fd, err := unix.Socket(unix.AF_PACKET, kind|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if errors.Is(err, unix.EPERM) {
		return nil, fmt.Errorf("capture on %s: %w; run as root, or give this program CAP_NET_RAW with `setcap cap_net_raw+ep`", name, err)
	} else if err != nil {
		return nil, fmt.Errorf("capture on %s: %w", name, err)
	}
	if err := l.configure(fd, device.Index, filter, promiscuous); err != nil {
		return nil, errors.Join(fmt.Errorf("capture on %s: %w", name, err), unix.Close(fd))
	}
	l.socket = os.NewFile(uintptr(fd), name)
	return l, nil
}

func (l *liveInterface) configure(fd, index int, filter pcapfilter.Filter, promiscuous bool) error {
	program, err := filter.Compile(l.link == layers.LinkTypeEthernet)
	if err != nil {
		return err
	}
	instructions := make([]unix.SockFilter, len(program))
	for i, each := range program {
		instructions[i] = unix.SockFilter{Code: each.Op, Jt: each.Jt, Jf: each.Jf, K: each.K}
	}
	err = errors.Join(
		unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, &unix.SockFprog{Len: uint16(len(program)), Filter: &instructions[0]}),
		unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_AUXDATA, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TIMESTAMPNS, 1),
		enlargeBuffer(fd),
	)
	if err == nil && promiscuous {
		err = unix.SetsockoptPacketMreq(fd, unix.SOL_PACKET, unix.PACKET_ADD_MEMBERSHIP, &unix.PacketMreq{Ifindex: int32(index), Type: unix.PACKET_MR_PROMISC})
	}
	if err != nil {
		return err
	}
	if l.loopback { // where each packet would be seen going out and coming in; Read copes with a kernel that lacks this
		_ = unix.SetsockoptInt(fd, unix.SOL_PACKET, unix.PACKET_IGNORE_OUTGOING, 1)
	}
	everything := binary.NativeEndian.Uint16(binary.BigEndian.AppendUint16(nil, unix.ETH_P_ALL))
	return unix.Bind(fd, &unix.SockaddrLinklayer{Protocol: everything, Ifindex: index})
}

func (l *liveInterface) Read(ctx context.Context, q *engine.Queue) error {
	records := make([]record.Record, 0, messagesPerRead)
	return receive(ctx, l.socket, maxPacketBytes, func(messages []message) {
		records = records[:0]
		for _, m := range messages {
			if direction := m.address[unsafe.Offsetof(unix.RawSockaddrLinklayer{}.Pkttype)]; !l.loopback || direction != unix.PACKET_OUTGOING {
				records = append(records, l.recordOf(m))
			}
		}
		q.Offer(records)
	})
}

func (l *liveInterface) recordOf(m message) record.Record {
	r := record.Record{Value: m.data, Capture: record.Capture{WireBytes: len(m.data), LinkType: uint16(l.link), Valid: true}}
	for rest := m.control; len(rest) >= unix.SizeofCmsghdr; {
		header, data, after, err := unix.ParseOneSocketControlMessage(rest)
		if err != nil {
			break
		}
		rest = after
		switch {
		case header.Level == unix.SOL_SOCKET && header.Type == unix.SCM_TIMESTAMPNS:
			r.Time = time.Unix((*unix.Timespec)(unsafe.Pointer(&data[0])).Unix())
			r.Capture.Time = r.Time
		case header.Level == unix.SOL_PACKET && header.Type == unix.PACKET_AUXDATA:
			extra := (*unix.TpacketAuxdata)(unsafe.Pointer(&data[0]))
			r.Capture.WireBytes = int(extra.Len)
			if extra.Status&unix.TP_STATUS_VLAN_VALID != 0 && l.link == layers.LinkTypeEthernet {
				restoreVLAN(&r, extra)
			}
		}
	}
	return r
}

// restoreVLAN puts back the tag that the kernel took out of a frame.
func restoreVLAN(r *record.Record, extra *unix.TpacketAuxdata) {
	const tagBytes = 4
	if len(r.Value) < macBytes {
		return
	}
	kind := uint16(unix.ETH_P_8021Q)
	if extra.Status&unix.TP_STATUS_VLAN_TPID_VALID != 0 {
		kind = extra.Vlan_tpid
	}
	r.Value = append(r.Value, make([]byte, tagBytes)...)
	copy(r.Value[macBytes+tagBytes:], r.Value[macBytes:])
	binary.BigEndian.PutUint32(r.Value[macBytes:], uint32(kind)<<16|uint32(extra.Vlan_tci))
	r.Capture.WireBytes += tagBytes
}

// SystemDrops adds up the kernel's count, which starts again each time that it is read.
func (l *liveInterface) SystemDrops() int64 {
	_ = control(l.socket, func(fd int) error { // a closed socket drops nothing more
		stats, err := unix.GetsockoptTpacketStats(fd, unix.SOL_PACKET, unix.PACKET_STATISTICS)
		if err == nil {
			l.drops.Add(int64(stats.Drops))
		}
		return err
	})
	return l.drops.Load()
}

func (l *liveInterface) Close() error { return l.socket.Close() }

func (l *liveInterface) String() string { return "interface " + l.name }
