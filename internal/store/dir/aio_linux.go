package dir

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	queueDepth = 128
	// queueCount is how many submissions the process has under way at most.
	queueCount = 8
)

// readQueues last as long as the process, since the kernel is slow to end one.
var readQueues = func() chan *readQueue {
	queues := make(chan *readQueue, queueCount)
	for range queueCount {
		queues <- new(readQueue)
	}
	return queues
}()

// readQueue is a context of Linux's asynchronous I/O. Containers allow that where they forbid io_uring.
type readQueue struct {
	context  uintptr // zero until it is first used
	requests []aioRequest
	pointers [queueDepth]*aioRequest
	outcomes [queueDepth]aioOutcome
}

// aioRequest is the kernel's struct iocb. With no command set, it is a read.
type aioRequest struct {
	tag             uint64
	_               [12]byte
	file            uint32
	address, length uint64
	position        int64
	_               [16]byte
}

// aioOutcome is the kernel's struct io_event.
type aioOutcome struct {
	tag    uint64
	_      uint64
	result int64 // a count of bytes, or a negative error number
	_      int64
}

// add queues a read. Its file must stay open, and its memory in use, until run returns.
func (q *readQueue) add(tag int, file *os.File, into []byte, position int64) {
	address := uintptr(unsafe.Pointer(unsafe.SliceData(into)))
	q.requests = append(q.requests, aioRequest{
		tag: uint64(tag), file: uint32(file.Fd()), address: uint64(address), length: uint64(len(into)), position: position,
	})
}

// run empties the queue, and returns the outcomes of the reads that the kernel took.
func (q *readQueue) run() []aioOutcome {
	requests := q.requests
	q.requests = q.requests[:0]
	if q.context == 0 {
		_, _, _ = unix.Syscall(unix.SYS_IO_SETUP, queueDepth, uintptr(unsafe.Pointer(&q.context)), 0) // or else io_submit refuses
	}
	for i := range requests {
		q.pointers[i] = &requests[i]
	}
	taken, _, refusal := unix.Syscall(unix.SYS_IO_SUBMIT, q.context, uintptr(len(requests)), uintptr(unsafe.Pointer(&q.pointers)))
	if refusal != 0 {
		return nil
	}
	for ended := uintptr(0); ended < taken; {
		switch n, _, errno := unix.Syscall6(unix.SYS_IO_GETEVENTS, q.context, taken-ended, taken-ended, uintptr(unsafe.Pointer(&q.outcomes[ended])), 0, 0); errno {
		case 0:
			ended += n
		case unix.EINTR:
		default:
			// This waits for the reads, which must not land in memory that has been lent again.
			_, _, _ = unix.Syscall(unix.SYS_IO_DESTROY, q.context, 0, 0)
			q.context = 0
			return nil
		}
	}
	return q.outcomes[:taken]
}
