package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) acceptLossCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "accept-loss",
		Short: "Give up the commits that a restored or failed-over catalog has lost",
		Long: `Give up the commits that a restored or failed-over catalog has lost.

Brokers delete nothing while their catalog is behind the store. If a newer copy
of the catalog exists, switch to it instead. This command takes the catalog as
the truth, and the brokers then delete the files that it does not know.
Restart every broker afterwards.`,
		Example: `  penstock cluster accept-loss --dry-run
  penstock cluster accept-loss --yes`,
		Args: argCount(0, 0),
	}
	yes := yesFlag(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "only say what would be given up")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.acceptLoss(cmd.Context(), *yes, *dryRun) }
	return cmd
}

func (a *app) acceptLoss(ctx context.Context, yes, dryRun bool) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	loss, err := api.MeasureLoss(ctx)
	if err != nil {
		return err
	}
	a.sayf("This gives up every commit that the catalog lacks, and deletes up to %s (%s) that it does not know.",
		render.Count(loss.UnknownFiles, "file"), render.Bytes(loss.UnknownBytes))
	if len(loss.Missing) > 0 {
		a.sayf("The catalog also needs %s that the store no longer has. What they held cannot be read; a backup may have it.",
			render.Count(len(loss.Missing), "file"))
		for _, name := range loss.Missing {
			a.sayf("  %s", name)
		}
	}
	if dryRun {
		return nil
	}
	if !yes {
		if err := a.confirm(); err != nil {
			return err
		}
	}
	if _, err := api.AcceptLoss(ctx); err != nil {
		return err
	}
	a.sayf("The loss is accepted. Now restart every broker: those that were running remember the lost messages.")
	return nil
}
