//go:build !linux && !darwin

package opencl

import "fmt"

var libraryNames []string

func loadLibrary([]string) error {
	return fmt.Errorf("%w: Penstock loads it only on Linux and macOS", ErrUnavailable)
}

func keepSignals() (restore func()) { return func() {} }
