package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) clusterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "cluster",
		Short: "Show the brokers, their load and their upkeep",
		Long: `Show the brokers, as the one that is asked sees them. Only live ones get traffic.

"table tails" is the messages that a broker has yet to write out to the tables
that it looks after. "upkeep lag" is how overdue its round of retention is.`,
		Example: `  penstock cluster
  penstock cluster --format jsonl`,
		Args: argCount(0, 0),
	}
	cmd.AddCommand(a.acceptLossCommand())
	format := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.listBrokers(cmd.Context(), *format) }
	return cmd
}

func (a *app) listBrokers(ctx context.Context, f format) error {
	api, err := a.api()
	if err != nil {
		return err
	}
	cluster, err := api.Cluster(ctx)
	if err != nil {
		return err
	}
	brokers := slices.Concat(cluster.Brokers, cluster.Away)
	slices.SortFunc(brokers, func(a, b wire.Broker) int { return cmp.Compare(a.ID, b.ID) })
	return printList(a.stdout, f, brokers,
		right("id", func(b wire.Broker) int32 { return b.ID }),
		left("state", func(b wire.Broker) string { return b.State }),
		left("kafka", func(b wire.Broker) string { return b.Kafka }),
		left("rack", func(b wire.Broker) string { return b.Rack }),
		left("version", func(b wire.Broker) string { return b.Version }),
		right("connections", func(b wire.Broker) int64 { return b.Connections }),
		right("in", func(b wire.Broker) string { return render.Bytes(b.InBytesPerSecond) + "/s" }),
		right("out", func(b wire.Broker) string { return render.Bytes(b.OutBytesPerSecond) + "/s" }),
		right("table tails", func(b wire.Broker) string { return render.Bytes(b.TailBytes) }),
		right("upkeep lag", func(b wire.Broker) time.Duration { return time.Duration(b.UpkeepLagMs) * time.Millisecond }),
	)
}
