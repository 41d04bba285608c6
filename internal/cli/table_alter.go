package cli

import (
	"context"
	"errors"
	"reflect"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) tableAlterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alter NAME",
		Short: "Change a table's columns or settings while it runs",
		Long: `Change a table's columns or settings while it runs. An added column is NULL in
the rows so far, until the table is rebuilt. Retyping converts them, and moves a
value that does not fit to _extra. Files are sorted or partitioned anew in the background.`,
		Example: `  penstock table alter sales --add 'coupon VARCHAR, score DOUBLE EXTRA' --drop note
  penstock table alter sales --retype 'total DECIMAL(12,2)' --sort-by customer,at`,
	}
	var change wire.TableAlteration
	var retentionMs int64
	var misfits string
	flags, sortBy, partitionBy := cmd.Flags(), []string{}, []string{}
	added := flags.StringArray("add", nil, "`COLUMNS` to add, as in 'a BIGINT, b VARCHAR'")
	retyped := flags.StringArray("retype", nil, "`COLUMNS` with their new types")
	flags.StringSliceVar(&change.Drop, "drop", nil, "the `NAMES` of columns to drop")
	flags.StringSliceVar(&change.Require, "require", nil, "the `NAMES` of columns that a message must have")
	flags.StringSliceVar(&change.Unrequire, "unrequire", nil, "the `NAMES` of columns that it need no longer have")
	schemaFile := flags.String("schema", "", "another schema `FILE`, or '' for the registry")
	message := flags.String("message", "", "the `NAME` of the message in a Protobuf schema file")
	arrangementFlags(cmd, &sortBy, &partitionBy, &retentionMs, &misfits)
	flags.Lookup("misfits").DefValue = ""
	return a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) error {
		schema, err := readSchemaFile(*schemaFile)
		if err != nil {
			return err
		}
		change.Add, change.Retype = strings.Join(*added, ","), strings.Join(*retyped, ",")
		change.SortBy, change.PartitionBy = ifGiven(cmd, "sort-by", sortBy), ifGiven(cmd, "partition-by", partitionBy)
		change.RetentionMs, change.Reject = ifGiven(cmd, "retention", retentionMs), ifGiven(cmd, "misfits", misfits == "reject")
		change.Schema, change.Message = ifGiven(cmd, "schema", schema), ifGiven(cmd, "message", *message)
		if reflect.ValueOf(change).IsZero() {
			return usageError(cmd, errors.New("say what to change, as with --add, --drop or --retype"))
		}
		t, err := api.AlterTable(ctx, name, change)
		if err != nil {
			return err
		}
		a.sayf("Changed table %s.", name)
		a.sayIfUnapplied(t)
		return nil
	})
}

func ifGiven[T any](cmd *cobra.Command, flag string, value T) *T {
	if cmd.Flags().Changed(flag) {
		return &value
	}
	return nil
}

func (a *app) tablePauseCommand() *cobra.Command {
	return a.onTable(&cobra.Command{
		Use:     "pause NAME",
		Short:   "Stop writing out and merging a table",
		Example: `  penstock table pause sales`,
	}, func(ctx context.Context, api *client.Client, name string) error {
		t, err := api.Act(ctx, name, client.PauseTable)
		if err == nil {
			a.sayf("Paused table %s. Topic %s keeps its new messages, whatever its retention, until the table is resumed.", name, t.Topic)
		}
		return err
	})
}

func (a *app) tableResumeCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "resume NAME", Short: "Let a paused table catch up", Example: `  penstock table resume sales --wait`}
	wait := waitFlag(cmd)
	return a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) error {
		t, err := api.Act(ctx, name, client.ResumeTable)
		if err != nil {
			return err
		}
		a.sayf("Resumed table %s.", name)
		return a.followBackfill(ctx, api, t, *wait)
	})
}

func (a *app) tableRebuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rebuild NAME",
		Short:   "Make a table's rows again from the messages that its topic still has",
		Example: `  penstock table rebuild sales --yes --wait`,
	}
	yes, wait := yesFlag(cmd), waitFlag(cmd)
	return a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) error {
		err := a.confirmLoss(ctx, api, name, *yes, "Changes made by SQL, and rows whose messages have left topic %s, will not come back.")
		if err != nil {
			return err
		}
		t, err := api.Act(ctx, name, client.RebuildTable)
		if err != nil {
			return err
		}
		a.sayf("Started table %s again.", name)
		return a.followBackfill(ctx, api, t, *wait)
	})
}

func (a *app) tableDropCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "drop NAME", Short: "Delete a table, and keep its topic", Example: `  penstock table drop sales --yes`}
	yes := yesFlag(cmd)
	return a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) error {
		err := a.confirmLoss(ctx, api, name, *yes, "Topic %s keeps its messages.")
		if err == nil {
			err = api.DropTable(ctx, name)
		}
		if err == nil {
			a.sayf("Dropped table %s.", name)
		}
		return err
	})
}

// confirmLoss says that a table's rows will go, and then aftermath, which has a place for its topic.
func (a *app) confirmLoss(ctx context.Context, api *client.Client, name string, yes bool, aftermath string) error {
	t, err := api.Table(ctx, name)
	if err != nil {
		return err
	}
	if a.sayf("This deletes the %s of table %s. "+aftermath, render.Count(t.Rows, "row"), name, t.Topic); yes {
		return nil
	}
	return a.confirm()
}
