package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) tableCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "table",
		Short: "Inspect tables",
		Long:  "Inspect tables. A topic with the config table.format=json has a table of the same name.",
		Example: `  penstock table list
  penstock table describe orders`,
	}, a.tableListCommand(), a.tableDescribeCommand())
}

func (a *app) tableListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the tables",
		Long: `List the tables. The figures cover what has been written to files; queries
also see the newer messages.`,
		Example: `  penstock table list --format jsonl`,
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.listTables(cmd.Context(), *format) }
	return cmd
}

func (a *app) listTables(ctx context.Context, f format) error {
	api, err := client.New(a.server)
	if err != nil {
		return err
	}
	tables, err := api.Tables(ctx)
	if err != nil {
		return err
	}
	return printList(a.stdout, f, tables,
		left("table", func(t client.Table) string { return t.Name }),
		left("topic", func(t client.Table) string { return t.Topic }),
		right("columns", func(t client.Table) int { return len(t.Columns) }),
		right("files", func(t client.Table) int64 { return t.Files }),
		right("rows in files", func(t client.Table) int64 { return t.Rows }),
		right("size", func(t client.Table) string { return render.Bytes(t.Bytes) }),
	)
}

func (a *app) tableDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "describe NAME",
		Short:             "Show each column's type and JSON path",
		Example:           `  penstock table describe orders`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).tableNames),
	}
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error { return a.describeTable(cmd.Context(), args[0], *format) }
	return cmd
}

func (a *app) describeTable(ctx context.Context, name string, f format) error {
	api, err := client.New(a.server)
	if err != nil {
		return err
	}
	t, err := api.Table(ctx, name)
	if err != nil {
		return err
	}
	if f == formatJSONL {
		return printJSON(a.stdout, t)
	}
	return printSection(a.stdout, fmt.Sprintf("Table %s, of topic %s", t.Name, t.Topic), t.Columns,
		left("column", func(c client.Column) string { return c.Name }),
		left("type", func(c client.Column) string { return c.Type }),
		left("path", func(c client.Column) string { return c.Path }),
	)
}
