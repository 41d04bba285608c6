// Package opencl runs a kernel over batches of records on any OpenCL device. The
// library is loaded when it is first needed, so the build needs nothing of it.
//
// A kernel has one work item for each record, and these arguments:
//
//	__global const uchar *in, __global const uint *in_at,  // record i is in[in_at[i]] up to in[in_at[i+1]]
//	__global uchar *out, __global const uint *out_at,      // and its result has that much room in out
//	__global int *lengths,                                 // of each result, or Drop, or a lower number to fail it
//	uint count                                             // work items from count on must do nothing
package opencl

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unsafe"
)

// ErrUnavailable reports a machine on which no kernel can run.
var ErrUnavailable = errors.New("OpenCL is not available")

const installAdvice = "install your device's OpenCL driver, or pocl-opencl-icd to run on the CPU"

type (
	handle uintptr
	status int32
)

// The constants of OpenCL 1.2 that are used.
const (
	deviceTypeCPU        = 1 << 1
	deviceTypeAll        = 0xffffffff
	deviceType           = 0x1000
	deviceName           = 0x102b
	programBinarySizes   = 0x1165
	programBinaries      = 0x1166
	programBuildLog      = 0x1183
	kernelArgumentCount  = 0x1191
	kernelGroupSize      = 0x11b0
	kernelFixedGroupSize = 0x11b1
	memoryReadWrite      = 1 << 0
	blocking             = 1
)

// cl has the library's functions, once load has succeeded.
var cl struct {
	GetPlatformIDs          func(room uint32, platforms *handle, count *uint32) status
	GetDeviceIDs            func(platform handle, kinds uint64, room uint32, devices *handle, count *uint32) status
	GetDeviceInfo           func(device handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	CreateContext           func(properties uintptr, count uint32, devices *handle, notify, data uintptr, failure *status) handle
	CreateCommandQueue      func(context, device handle, properties uint64, failure *status) handle
	CreateProgramWithSource func(context handle, count uint32, texts **byte, sizes *uintptr, failure *status) handle
	CreateProgramWithBinary func(context handle, count uint32, devices *handle, sizes *uintptr, binaries **byte, each, failure *status) handle
	BuildProgram            func(program handle, count uint32, devices *handle, options string, notify, data uintptr) status
	GetProgramInfo          func(program handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	GetProgramBuildInfo     func(program, device handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	CreateKernel            func(program handle, name string, failure *status) handle
	GetKernelInfo           func(kernel handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	GetKernelWorkGroupInfo  func(kernel, device handle, what uint32, room uintptr, value unsafe.Pointer, size *uintptr) status
	SetKernelArg            func(kernel handle, index uint32, size uintptr, value unsafe.Pointer) status
	CreateBuffer            func(context handle, flags uint64, size, host uintptr, failure *status) handle
	EnqueueWriteBuffer      transfer
	EnqueueReadBuffer       transfer
	Finish                  func(queue handle) status
	EnqueueNDRangeKernel    func(queue, kernel handle, dimensions uint32, offset, items, group *uintptr, waits uint32, events, event uintptr) status

	ReleaseMemObject, ReleaseKernel, ReleaseProgram, ReleaseCommandQueue, ReleaseContext func(handle) status
}

type transfer func(queue, buffer handle, block uint32, offset, size uintptr, host unsafe.Pointer, waits uint32, events, event uintptr) status

var load = sync.OnceValue(func() error { return loadLibrary(libraryNames) })

var statusNames = map[status]string{
	-2: "the device is not available", -3: "the device has no compiler", -4: "the device is out of memory",
	-5: "the device is out of resources", -6: "the host is out of memory", -11: "it does not compile",
	-42: "the binary is not for this device", -43: "the options are not valid", -46: "there is no kernel of that name",
	-51: "an argument has another type", -54: "the device refuses the size of a work group", -61: "the batch is too large for the device",
}

// failed returns nil for success.
func (s status) failed(doing string) error {
	if s == 0 {
		return nil
	}
	if name, ok := statusNames[s]; ok {
		return fmt.Errorf("%s: %s (OpenCL error %d)", doing, name, s)
	}
	return fmt.Errorf("%s: OpenCL error %d", doing, s)
}

// queryText asks for a text's size and then for the text. It is empty if the driver will not say.
func queryText(ask func(room uintptr, value unsafe.Pointer, size *uintptr) status) string {
	var size uintptr
	if ask(0, nil, &size) != 0 || size == 0 {
		return ""
	}
	text := make([]byte, size)
	ask(size, unsafe.Pointer(&text[0]), nil)
	return strings.Trim(string(text), "\x00 \n")
}
