//go:build linux || darwin

package opencl

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestAMissingLibrarySaysWhatToInstall(t *testing.T) {
	err := loadLibrary([]string{"libNoOpenCL.so.1"})
	check.Is(t, err, ErrUnavailable)
	check.Equal(t, "message", err.Error(),
		"OpenCL is not available: libNoOpenCL.so.1 cannot be loaded; install your device's OpenCL driver, or pocl-opencl-icd to run on the CPU")
}
