package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/pipeline/signal"
	"github.com/penstock-io/penstock/internal/render"
)

type trainOptions struct {
	out, test, normal, window string
}

func (a *app) pipelineTrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "train TRAIN.csv",
		Short: "Learn the signatures of normal and abnormal signals",
		Long: `Learn the signatures of normal and abnormal signals, for a pipeline's signal stage.

Each row is a label and then the samples of one frame. Every label but the normal
one is abnormal, and has signatures of its own. With --test, the model is tried
on rows that it has not seen, and a line of JSON says how many it got right.`,
		Example: "  penstock pipeline train train.csv --out gearbox.model --test test.csv",
		Args:    argCount(1, 1),
	}
	var o trainOptions
	cmd.Flags().StringVar(&o.out, "out", "", "write the model to this `FILE`")
	cmd.Flags().StringVar(&o.test, "test", "", "try the model on the rows of this `FILE`")
	cmd.Flags().StringVar(&o.normal, "normal", "normal", "the `LABEL` of normal rows")
	choiceFlag(cmd, &o.window, "window", "how each frame is tapered", signal.Windows...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := checkOut(o.out, args[0], o.test); err != nil {
			return usageError(cmd, err)
		}
		return a.train(args[0], o)
	}
	return cmd
}

// checkOut refuses an --out that is missing, or that would overwrite an input.
func checkOut(out string, inputs ...string) error {
	if out == "" {
		return errors.New("--out is missing")
	}
	existing, _ := os.Stat(out)
	for _, input := range inputs {
		if info, err := os.Stat(input); err == nil && os.SameFile(info, existing) {
			return fmt.Errorf("--out would overwrite %s", input)
		}
	}
	return nil
}

func (a *app) train(path string, o trainOptions) error {
	rows, err := signal.ReadRows(path)
	if err != nil {
		return err
	}
	model, err := signal.Train(rows, o.normal, signal.Window(o.window))
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := model.Save(o.out); err != nil {
		return err
	}
	a.sayf("Learned %s from %s of %d samples, and wrote %s.", render.Count(len(model.Signatures), "signature"), render.Count(len(rows), "row"), model.Size, o.out)
	a.printLabels(rows)
	if o.test == "" {
		return nil
	}
	if rows, err = signal.ReadRows(o.test); err != nil {
		return err
	}
	report, err := model.Test(rows, o.normal)
	if err != nil {
		return fmt.Errorf("%s: %w", o.test, err)
	}
	return printJSON(a.stdout, report)
}

// printLabels shows up a misspelled label, which is otherwise learned as a fault.
func (a *app) printLabels(rows []signal.Row) {
	counts := map[string]int{}
	for _, row := range rows {
		counts[row.Label]++
	}
	for _, label := range slices.Sorted(maps.Keys(counts)) {
		a.sayf("%10d  %q", counts[label], label)
	}
}
