package opencl

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"
)

// Config describes a program.
type Config struct {
	Code    []byte
	Binary  bool   // Code is what the device's compiler made, and not OpenCL C
	Options string // for the compiler
	// Device is part of a device's name. Without it, any accelerator comes before the CPU.
	Device string
}

// Program is code that is built for a device.
type Program struct {
	DeviceName string

	device, context, program handle
	runners                  []*Runner
}

// Build compiles or loads a program.
func Build(c Config) (*Program, error) {
	if len(c.Code) == 0 {
		return nil, errors.New("the kernel's file is empty")
	}
	if err := load(); err != nil {
		return nil, err
	}
	defer keepSignals()()
	d, err := chooseDevice(c.Device)
	if err != nil {
		return nil, err
	}
	p := &Program{DeviceName: d.name, device: d.id}
	if err := p.build(c); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

type device struct {
	id    handle
	name  string
	isCPU bool
}

func listDevices() (all []device) {
	var platforms, ids [64]handle
	var platformCount, count uint32
	if cl.GetPlatformIDs(uint32(len(platforms)), &platforms[0], &platformCount) != 0 {
		return nil
	}
	for _, platform := range platforms[:min(int(platformCount), len(platforms))] {
		if cl.GetDeviceIDs(platform, deviceTypeAll, uint32(len(ids)), &ids[0], &count) != 0 {
			continue
		}
		for _, id := range ids[:min(int(count), len(ids))] {
			var kind uint64
			cl.GetDeviceInfo(id, deviceType, unsafe.Sizeof(kind), unsafe.Pointer(&kind), nil)
			name := queryText(func(room uintptr, value unsafe.Pointer, size *uintptr) status {
				return cl.GetDeviceInfo(id, deviceName, room, value, size)
			})
			all = append(all, device{id, name, kind&deviceTypeCPU != 0})
		}
	}
	return all
}

func chooseDevice(wanted string) (device, error) {
	var names []string
	var fitting []device
	for _, d := range listDevices() {
		if names = append(names, d.name); strings.Contains(strings.ToLower(d.name), strings.ToLower(wanted)) {
			fitting = append(fitting, d)
		}
	}
	switch {
	case len(names) == 0:
		return device{}, fmt.Errorf("%w: there is no device; %s", ErrUnavailable, installAdvice)
	case len(fitting) == 0:
		return device{}, fmt.Errorf("no OpenCL device has %q in its name; there are %q", wanted, names)
	}
	return fitting[max(0, slices.IndexFunc(fitting, func(d device) bool { return !d.isCPU }))], nil
}

func (p *Program) build(c Config) error {
	var failure status
	if p.context = cl.CreateContext(0, 1, &p.device, 0, 0, &failure); failure != 0 {
		return failure.failed("open " + p.DeviceName)
	}
	code, size := &c.Code[0], uintptr(len(c.Code))
	var pins runtime.Pinner
	pins.Pin(code)
	defer pins.Unpin()
	if c.Binary {
		p.program = cl.CreateProgramWithBinary(p.context, 1, &p.device, &size, &code, nil, &failure)
	} else {
		p.program = cl.CreateProgramWithSource(p.context, 1, &code, &size, &failure)
	}
	if failure != 0 {
		return failure.failed("load the program on " + p.DeviceName)
	}
	err := cl.BuildProgram(p.program, 1, &p.device, c.Options, 0, 0).failed("build the program for " + p.DeviceName)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, queryText(func(room uintptr, value unsafe.Pointer, size *uintptr) status {
			return cl.GetProgramBuildInfo(p.program, p.device, programBuildLog, room, value, size)
		}))
	}
	return nil
}

// Binary returns the program as the device's compiler made it.
func (p *Program) Binary() ([]byte, error) {
	defer keepSignals()()
	var size uintptr
	if failure := cl.GetProgramInfo(p.program, programBinarySizes, unsafe.Sizeof(size), unsafe.Pointer(&size), nil); failure != 0 || size == 0 {
		return nil, fmt.Errorf("the driver of %s gives out no binaries (OpenCL status %d)", p.DeviceName, failure)
	}
	binary := make([]byte, size)
	start := &binary[0]
	var pins runtime.Pinner
	pins.Pin(start)
	defer pins.Unpin()
	return binary, cl.GetProgramInfo(p.program, programBinaries, unsafe.Sizeof(start), unsafe.Pointer(&start), nil).failed("read the binary")
}

// Close releases the program and its runners.
func (p *Program) Close() {
	for _, r := range p.runners {
		r.close()
	}
	release(cl.ReleaseProgram, &p.program)
	release(cl.ReleaseContext, &p.context)
}

func release(free func(handle) status, h *handle) {
	if *h != 0 {
		free(*h)
		*h = 0
	}
}
