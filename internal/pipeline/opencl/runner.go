package opencl

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"
)

// Drop is the length by which a kernel filters a record out.
const Drop = -1

const (
	// unanswered is each length before the kernel runs, so that a stale one is never believed.
	unanswered = math.MinInt32

	// Every run has groups of one size, since some drivers compile the kernel again for each size.
	usualGroupItems = 16
	minBufferBytes  = 64 << 10
)

// The kernel's arguments.
const (
	inArgument = iota
	inAtArgument
	outArgument
	outAtArgument
	lengthsArgument
	countArgument
	argumentCount
)

// Runner runs a kernel for one goroutine: Reset, Add each record, Run, and take each Result.
type Runner struct {
	context, queue, kernel handle
	groupItems             uintptr
	buffers                [countArgument]struct {
		memory handle
		bytes  int
	}

	in, out     []byte
	inAt, outAt []uint32
	lengths     []int32
}

// NewRunner prepares one of the program's kernels, and tries it on no records.
func (p *Program) NewRunner(kernel string) (*Runner, error) {
	defer keepSignals()()
	r := &Runner{context: p.context}
	p.runners = append(p.runners, r)
	var failure status
	if r.queue = cl.CreateCommandQueue(p.context, p.device, 0, &failure); failure != 0 {
		return nil, failure.failed("open a queue on " + p.DeviceName)
	}
	if r.kernel = cl.CreateKernel(p.program, kernel, &failure); failure != 0 {
		return nil, failure.failed("find the kernel " + kernel)
	}
	var arguments uint32
	cl.GetKernelInfo(r.kernel, kernelArgumentCount, unsafe.Sizeof(arguments), unsafe.Pointer(&arguments), nil)
	if arguments != argumentCount {
		return nil, fmt.Errorf("the kernel %s has %d arguments, and must have these: in, in_at, out, out_at, lengths, count", kernel, arguments)
	}
	var fixed [3]uintptr
	most := uintptr(1)
	cl.GetKernelWorkGroupInfo(r.kernel, p.device, kernelGroupSize, unsafe.Sizeof(most), unsafe.Pointer(&most), nil)
	cl.GetKernelWorkGroupInfo(r.kernel, p.device, kernelFixedGroupSize, unsafe.Sizeof(fixed), unsafe.Pointer(&fixed), nil)
	if r.groupItems = fixed[0]; r.groupItems == 0 {
		r.groupItems = min(most, usualGroupItems)
	}
	r.Reset()
	return r, r.Run()
}

// Reset starts a batch.
func (r *Runner) Reset() {
	r.in, r.inAt, r.outAt, r.lengths = r.in[:0], append(r.inAt[:0], 0), append(r.outAt[:0], 0), r.lengths[:0]
}

// Add adds a record whose result may have up to roomBytes. A batch must stay under 4 GB.
func (r *Runner) Add(data []byte, roomBytes int) {
	r.in = append(r.in, data...)
	r.inAt = append(r.inAt, uint32(len(r.in)))
	r.outAt = append(r.outAt, r.outAt[len(r.outAt)-1]+uint32(roomBytes))
	r.lengths = append(r.lengths, unanswered)
}

// Bytes returns how much of the device's memory the batch takes so far.
func (r *Runner) Bytes() int { return len(r.in) + int(r.outAt[len(r.outAt)-1]) }

// Run runs the kernel over the batch, and waits for it.
func (r *Runner) Run() error {
	count := uint32(len(r.lengths))
	r.out = slices.Grow(r.out[:0], int(r.outAt[count]))[:r.outAt[count]]
	arguments := [countArgument][]byte{r.in, bytesOf(r.inAt), r.out, bytesOf(r.outAt), bytesOf(r.lengths)}
	for i, data := range arguments {
		err := r.reserve(i, len(data))
		if err == nil && i != outArgument {
			err = r.move(cl.EnqueueWriteBuffer, i, data)
		}
		if err != nil {
			return err
		}
	}
	if err := cl.SetKernelArg(r.kernel, countArgument, unsafe.Sizeof(count), unsafe.Pointer(&count)).failed("pass the count"); err != nil {
		return err
	}
	items := (uintptr(max(count, 1)) + r.groupItems - 1) / r.groupItems * r.groupItems
	if err := cl.EnqueueNDRangeKernel(r.queue, r.kernel, 1, nil, &items, &r.groupItems, 0, 0, 0).failed("run the kernel"); err != nil {
		return err
	}
	return errors.Join(
		r.move(cl.EnqueueReadBuffer, lengthsArgument, arguments[lengthsArgument]),
		r.move(cl.EnqueueReadBuffer, outArgument, r.out),
		cl.Finish(r.queue).failed("wait for the kernel"),
	)
}

// Result returns what the kernel made of a record, which is good until the next Run, or false if it dropped it.
func (r *Runner) Result(i int) (data []byte, kept bool, err error) {
	switch length, room := r.lengths[i], r.out[r.outAt[i]:r.outAt[i+1]]; {
	case length == unanswered:
		return nil, false, errors.New("the kernel set no length for it")
	case length == Drop:
		return nil, false, nil
	case length < 0:
		return nil, false, fmt.Errorf("the kernel failed it with code %d", length)
	case int(length) > len(room):
		return nil, false, fmt.Errorf("the kernel claims a result of %d bytes and had room for %d; raise growth or extra", length, len(room))
	default:
		return room[:length], true, nil
	}
}

func (r *Runner) reserve(argument, size int) error {
	b := &r.buffers[argument]
	if b.memory != 0 && b.bytes >= size {
		return nil
	}
	release(cl.ReleaseMemObject, &b.memory)
	var failure status
	b.bytes = max(size+size/2, minBufferBytes)
	if b.memory = cl.CreateBuffer(r.context, memoryReadWrite, uintptr(b.bytes), 0, &failure); failure != 0 {
		return failure.failed("take memory on the device")
	}
	return cl.SetKernelArg(r.kernel, uint32(argument), unsafe.Sizeof(b.memory), unsafe.Pointer(&b.memory)).failed("pass a buffer to the kernel")
}

// move waits for the copy, so that the driver never keeps a pointer into Go's memory.
func (r *Runner) move(copyBuffer transfer, argument int, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	return copyBuffer(r.queue, r.buffers[argument].memory, blocking, 0, uintptr(len(data)), unsafe.Pointer(&data[0]), 0, 0, 0).failed("copy a batch")
}

func bytesOf[T int32 | uint32](numbers []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(numbers))), 4*len(numbers))
}

func (r *Runner) close() {
	for i := range r.buffers {
		release(cl.ReleaseMemObject, &r.buffers[i].memory)
	}
	release(cl.ReleaseKernel, &r.kernel)
	release(cl.ReleaseCommandQueue, &r.queue)
}
