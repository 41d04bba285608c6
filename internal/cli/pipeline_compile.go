package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/pipeline/opencl"
	"github.com/penstock-io/penstock/internal/pipeline/textfile"
)

func (a *app) pipelineCompileCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "compile KERNEL.cl",
		Short: "Compile an OpenCL kernel to a device's binary",
		Long: `Compile an OpenCL kernel to a binary, which an opencl stage can load on the same
kind of device and driver. An FPGA's binary comes from its vendor's own compiler.`,
		Example: "  penstock pipeline compile examples/pipelines/entropy.cl --out entropy.bin",
		Args:    argCount(1, 1),
	}
	var config opencl.Config
	out := cmd.Flags().String("out", "", "write the binary to this `FILE`")
	cmd.Flags().StringVar(&config.Device, "device", "", "part of the device's `NAME` (default: an accelerator, or else the CPU)")
	cmd.Flags().StringVar(&config.Options, "options", "", "`OPTIONS` for the device's compiler")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOut(*out, args[0]); err != nil {
			return usageError(cmd, err)
		}
		return a.compileKernel(args[0], *out, config)
	}
	return cmd
}

func (a *app) compileKernel(path, out string, config opencl.Config) error {
	code, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	config.Code = textfile.DecodeAll(code)
	program, err := opencl.Build(config)
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer program.Close()
	binary, err := program.Binary()
	if err == nil {
		err = os.WriteFile(out, binary, 0o644)
	}
	if err == nil {
		a.sayf("Wrote %s, for %s.", out, program.DeviceName)
	}
	return err
}
