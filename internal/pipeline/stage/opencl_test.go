package stage

import (
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/opencl"
)

const entropyKernel = "../../../examples/pipelines/entropy.cl"

// build skips the test on a machine without OpenCL, except in CI.
func build(t *testing.T, path string) *opencl.Program {
	program, err := opencl.Build(opencl.Config{Code: check.Must(os.ReadFile(path))})
	if errors.Is(err, opencl.ErrUnavailable) && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	check.OK(t, err)
	t.Cleanup(program.Close)
	return program
}

func TestAKernelAgreesWithTheCPUStage(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "entropy.bin")
	check.OK(t, os.WriteFile(binary, check.Must(build(t, entropyKernel).Binary()), 0o600))
	random := rand.New(rand.NewPCG(5, 6))
	values := make([][]byte, 333)
	for i := range values {
		values[i] = make([]byte, i*7)
		for at := range values[i] {
			values[i][at] = byte(random.IntN(1 + i%256))
		}
	}
	for _, code := range []string{"source: " + entropyKernel, "binary: " + binary} {
		r := newRig(t, "- entropy\n- opencl: {"+code+", into: bits, result: float32le}")
		for _, batch := range [][][]byte{values[:1], values, values[100:117]} {
			for _, out := range r.run(batch...) {
				check.OK(t, out.Err)
				bits, _ := out.Get("bits")
				device, cpu := check.Must(strconv.ParseFloat(string(bits.Data()), 64)), check.Must(strconv.ParseFloat(string(out.Headers[0].Value), 64))
				if math.Abs(device-cpu) > 1e-4 {
					t.Fatalf("%s, %d bytes: the device says %v and the CPU %v", code, len(out.Value), device, cpu)
				}
			}
		}
	}
}

func TestAKernelTransformsDropsAndFailsRecords(t *testing.T) {
	build(t, "testdata/shout.cl")
	expect(t, "- opencl: {source: testdata/shout.cl, kernel: shout, extra: 1, options: -DMARK=33}",
		"quiet", "QUIET!",
		"", "!",
		"drop", "dropped",
		"fail", "failed: the kernel failed it with code -7",
		"overflow", "failed: the kernel claims a result of 1000 bytes and had room for 9; raise growth or extra",
		"skip", "failed: the kernel set no length for it")

	program := build(t, "testdata/shout.cl")
	for kernel, want := range map[string]string{"whisper": "no kernel of that name", "idle": "has 1 arguments"} {
		if _, err := program.NewRunner(kernel); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", kernel, err)
		}
	}
	for want, config := range map[string]opencl.Config{
		"undeclared identifier 'oops'":      {Code: []byte("__kernel void process() { oops; }")},
		"the binary is not for this device": {Code: []byte("not a binary at all, though it is long enough"), Binary: true},
		`no OpenCL device has "abacus"`:     {Code: []byte(" "), Device: "abacus"},
	} {
		if _, err := opencl.Build(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
