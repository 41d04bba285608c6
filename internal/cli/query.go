package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

func (a *app) queryCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "query",
		Short: "List and cancel running queries",
		Example: `  penstock query list
  penstock query cancel K3JX7Q2M`,
	}, a.queryListCommand(), a.queryCancelCommand())
}

type brokerQuery struct {
	wire.Query
	Broker int32 `json:"broker"`

	at *client.Client
}

// runningQueries returns those of the brokers that answer, and why the others do not.
func runningQueries(ctx context.Context, api *client.Client) (all []brokerQuery, _ error) {
	peers, failure := api.Peers(ctx)
	for _, id := range slices.Sorted(maps.Keys(peers)) {
		queries, err := peers[id].Queries(ctx)
		if err != nil && failure == nil {
			failure = fmt.Errorf("broker %d: %w", id, err)
		}
		for _, q := range queries {
			all = append(all, brokerQuery{q, id, peers[id]})
		}
	}
	return all, failure
}

func (a *app) queryListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the queries on every live broker",
		Example: `  penstock query list --format jsonl`,
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd)
	cmd.RunE = a.withAPI(func(ctx context.Context, api *client.Client, _ []string) error {
		queries, err := runningQueries(ctx, api)
		if err != nil && queries == nil {
			return err
		}
		return errors.Join(err, printList(a.stdout, *format, queries,
			left("id", func(q brokerQuery) string { return q.ID }),
			right("broker", func(q brokerQuery) int32 { return q.Broker }),
			left("principal", func(q brokerQuery) string { return q.Principal }),
			left("host", func(q brokerQuery) string { return q.Host }),
			left("state", func(q brokerQuery) string { return either(q.Waiting, "waiting", "running") }),
			right("age", func(q brokerQuery) time.Duration { return time.Since(q.Started).Round(time.Second) }),
			left("sql", func(q brokerQuery) string { return fmt.Sprintf("%.80s", strings.Join(strings.Fields(q.SQL), " ")) })))
	})
	return cmd
}

func (a *app) queryCancelCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "cancel ID",
		Short:             "Stop a query",
		Example:           `  penstock query cancel K3JX7Q2M`,
		Args:              argCount(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withAPI(func(ctx context.Context, api *client.Client, args []string) error {
			queries, err := runningQueries(ctx, api)
			i := slices.IndexFunc(queries, func(q brokerQuery) bool { return q.ID == args[0] })
			if i < 0 {
				return cmp.Or(err, fmt.Errorf("no query %q is running: `penstock query list` shows those that are", args[0]))
			}
			if err := queries[i].at.CancelQuery(ctx, args[0]); err != nil {
				return err
			}
			a.sayf("Cancelled query %s of %s.", args[0], render.Printable(queries[i].Principal))
			return nil
		}),
	}
}
