package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) tableCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "table",
		Short: "Create, inspect, change and drop tables",
		Long: `Create, inspect, change and drop tables. A topic may have any number of them.
One with the config table.format has a table of the same name.`,
		Example: `  penstock table create sales --topic orders --sort-by customer
  penstock table describe sales`,
	}, a.tableCreateCommand(), a.tableListCommand(), a.tableDescribeCommand(), a.tableAlterCommand(),
		a.tablePauseCommand(), a.tableResumeCommand(), a.tableRebuildCommand(), a.tableDropCommand())
}

// onTable makes cmd a command that takes a table's name.
func (a *app) onTable(cmd *cobra.Command, run func(ctx context.Context, api *client.Client, name string) error) *cobra.Command {
	cmd.Args, cmd.ValidArgsFunction = argCount(1, 1), a.completeFirstArg((*connection).tableNames)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		api, err := a.api()
		if err != nil {
			return err
		}
		return run(cmd.Context(), api, args[0])
	}
	return cmd
}

func (a *app) tableListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the tables",
		Example: `  penstock table list --format jsonl`,
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.listTables(cmd.Context(), *format) }
	return cmd
}

func (a *app) listTables(ctx context.Context, f format) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	tables, err := api.Tables(ctx)
	if err != nil {
		return err
	}
	return printList(a.stdout, f, tables,
		left("table", func(t wire.Table) string { return t.Name }),
		left("topic", func(t wire.Table) string { return t.Topic }),
		right("columns", func(t wire.Table) int { return len(t.Columns) }),
		right("files", func(t wire.Table) int { return t.Files }),
		right("rows", func(t wire.Table) int64 { return t.Rows }),
		right("size", func(t wire.Table) string { return render.Bytes(t.Bytes) }),
		left("state", tableState),
	)
}

func tableState(t wire.Table) string {
	switch {
	case t.Error != "":
		return t.State + ": " + t.Error
	case t.Backfill != nil:
		return fmt.Sprintf("%s, %d%% of %s", t.State, 100*t.Backfill.Done/t.Backfill.Total, render.Count(t.Backfill.Total, "message"))
	default:
		return t.State
	}
}

func (a *app) tableDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe NAME",
		Short:   "Show a table's size, state, settings and columns",
		Example: `  penstock table describe orders`,
	}
	format := formatFlag(cmd)
	return a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) error {
		return a.describeTable(ctx, api, name, *format)
	})
}

func (a *app) describeTable(ctx context.Context, api *client.Client, name string, f format) error {
	t, err := api.Table(ctx, name)
	if err != nil {
		return err
	}
	if f == formatJSONL {
		return printJSON(a.stdout, t)
	}
	return printSection(a.stdout, tableSummary(t), t.Columns,
		left("column", func(c wire.Column) string { return c.Name }),
		left("type", func(c wire.Column) string { return c.Type + either(c.Required, " NOT NULL", "") }),
		left("path", func(c wire.Column) string { return c.Path }),
	)
}

func tableSummary(t wire.Table) string {
	lines := []string{fmt.Sprintf("Table %s, of topic %s", t.Name, t.Topic), ""}
	add := func(label, value string) {
		if value != "" {
			lines = append(lines, fmt.Sprintf("%-12s%s", label, render.Printable(value)))
		}
	}
	add("state", tableState(t))
	add("format", t.Format+either(t.Latest, ", the latest row for each key", ""))
	add("rows", fmt.Sprint(t.Rows)+either(t.Latest && t.TailRows > 0, ", before the changes in the tail", ""))
	add("files", fmt.Sprintf("%d, of %s", t.Files, render.Bytes(t.Bytes))+either(t.Outdated > 0, fmt.Sprintf("; %d to be rewritten", t.Outdated), ""))
	add("tail", fmt.Sprintf("%s, of %s", render.Count(t.TailRows, "message"), render.Bytes(t.TailBytes)))
	add("misfits", fmt.Sprint(t.Misfits)+either(t.Reject, "; new ones are rejected", ""))
	add("sorted by", strings.Join(t.SortBy, ", ")+sortedness(t))
	add("partitions", strings.Join(t.PartitionBy, ", "))
	add("note", unapplied(t))
	if t.RetentionMs > 0 {
		add("retention", new(lifetime(t.RetentionMs)).String())
	}
	return strings.Join(lines, "\n")
}

func unapplied(t wire.Table) string {
	return either(t.Unapplied == nil, "", "Not in force until the table has a column that suits: "+strings.Join(t.Unapplied, ", ")+".")
}

func (a *app) sayIfUnapplied(t wire.Table) {
	if note := unapplied(t); note != "" {
		a.sayf("%s", note)
	}
}

func sortedness(t wire.Table) string {
	if t.Sorted == nil || t.Sorted.Runs == 0 {
		return ""
	}
	return fmt.Sprintf(" (%d%% merged: %s, of which a look-up reads up to %d%s)", int(100*t.Sorted.Share),
		render.Count(t.Sorted.Runs, "run"), t.Sorted.Overlap, either(len(t.PartitionBy) > 0, " in each partition", ""))
}
