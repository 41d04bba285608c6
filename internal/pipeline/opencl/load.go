//go:build linux || darwin

package opencl

import (
	"fmt"
	"reflect"
	"sync"
	"syscall"

	"github.com/ebitengine/purego"
)

var libraryNames = []string{"libOpenCL.so.1", "libOpenCL.so", "/System/Library/Frameworks/OpenCL.framework/OpenCL"}

func loadLibrary(names []string) error {
	for _, name := range names {
		if library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL); err == nil {
			return bind(name, library)
		}
	}
	return fmt.Errorf("%w: %s cannot be loaded; %s", ErrUnavailable, names[0], installAdvice)
}

func bind(name string, library uintptr) error {
	for field, function := range reflect.ValueOf(&cl).Elem().Fields() {
		address, err := purego.Dlsym(library, "cl"+field.Name)
		if err != nil {
			return fmt.Errorf("%w: %s lacks cl%s", ErrUnavailable, name, field.Name)
		}
		purego.RegisterFunc(function.Addr().Interface(), address)
	}
	return nil
}

// action has room for any system's struct sigaction.
type action [32]uint64

var sigaction = sync.OnceValue(func() (call func(signal int32, set, old *action) int32) {
	purego.RegisterLibFunc(&call, purego.RTLD_DEFAULT, "sigaction")
	return call
})

// keepSignals returns a function that puts the process's signal handlers back. Drivers
// that compile with LLVM install their own, under which Ctrl-C would skip a clean stop.
// PoCL's for SIGFPE stays, since that is how it survives a kernel that divides by zero.
func keepSignals() (restore func()) {
	var saved [32]action
	for signal := range saved {
		sigaction()(int32(signal), nil, &saved[signal])
	}
	return func() {
		for signal := range saved {
			if syscall.Signal(signal) != syscall.SIGFPE {
				sigaction()(int32(signal), &saved[signal], nil)
			}
		}
	}
}
