package source

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	messagesPerRead = 64
	controlBytes    = 128
)

// A socket is one that Go's poller watches.
type socket interface {
	syscall.Conn
	SetReadDeadline(time.Time) error
}

// A message is a datagram or packet, with the sockaddr and control messages that came with it.
type message struct {
	data, address, control []byte
}

// mmsghdr is the kernel's structure of that name.
type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

// A receiver reads many messages with each system call, and allocates nothing.
type receiver struct {
	headers   [messagesPerRead]mmsghdr
	vectors   [messagesPerRead]unix.Iovec
	addresses [messagesPerRead][unix.SizeofSockaddrAny]byte
	controls  [messagesPerRead][controlBytes]byte
	buffers   [messagesPerRead][]byte
	messages  [messagesPerRead]message

	count int // of the last read
	err   error
}

// receive hands what arrives to take until ctx ends, and then what had already arrived.
func receive(ctx context.Context, s socket, maxBytes int, take func([]message)) error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = s.SetReadDeadline(time.Now()) })()
	r := newReceiver(maxBytes)
	read := r.read
	for err == nil && r.err == nil {
		if err = raw.Read(read); err == nil {
			take(r.messages[:r.count])
		}
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		return errors.Join(err, r.err)
	}
	return raw.Control(func(fd uintptr) {
		for deadline := time.Now().Add(lingerTime); r.read(fd) && r.err == nil; {
			if take(r.messages[:r.count]); time.Now().After(deadline) {
				return
			}
		}
	})
}

func newReceiver(maxBytes int) *receiver {
	r := new(receiver)
	for i := range r.headers {
		r.buffers[i] = make([]byte, maxBytes)
		r.vectors[i].Base = &r.buffers[i][0]
		r.vectors[i].SetLen(maxBytes)
		r.headers[i].header = unix.Msghdr{Name: &r.addresses[i][0], Iov: &r.vectors[i], Iovlen: 1, Control: &r.controls[i][0]}
	}
	r.count = messagesPerRead
	return r
}

// read returns false if nothing is waiting.
func (r *receiver) read(fd uintptr) bool {
	for i := range r.count { // the kernel has put the lengths that it used here
		r.headers[i].header.Namelen = unix.SizeofSockaddrAny
		r.headers[i].header.SetControllen(controlBytes)
	}
	r.count = 0
	n, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, fd, uintptr(unsafe.Pointer(&r.headers)), messagesPerRead, unix.MSG_DONTWAIT, 0, 0)
	switch errno {
	case 0:
		r.count = int(n)
	case unix.EAGAIN:
		return false
	case unix.EINTR, unix.ENETDOWN: // an interface that comes up again is read again
	default:
		r.err = os.NewSyscallError("recvmmsg", errno)
	}
	for i := range r.count {
		h := &r.headers[i]
		r.messages[i] = message{r.buffers[i][:h.length], r.addresses[i][:], r.controls[i][:h.header.Controllen]}
	}
	return true
}

func control(s syscall.Conn, use func(fd int) error) error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	var useErr error
	err = raw.Control(func(fd uintptr) { useErr = use(int(fd)) })
	return errors.Join(err, useErr)
}

// enlargeBuffer gets past net.core.rmem_max if the process may, and otherwise takes what that allows.
func enlargeBuffer(fd int) error {
	if unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUFFORCE, socketBufferBytes) == nil {
		return nil
	}
	return unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_RCVBUF, socketBufferBytes)
}
