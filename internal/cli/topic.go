package cli

import (
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/penstock-io/penstock/internal/render"
)

const (
	// serverDefault leaves a partition count or a replication factor to the server.
	serverDefault = -1

	tableFormatConfig = "table.format"
)

func (a *app) topicCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "topic",
		Short: "Create, inspect, change and delete topics",
		Example: `  penstock topic create orders -p 6 -c table.format=json
  penstock topic list`,
	}, a.topicCreateCommand(), a.topicListCommand(), a.topicDescribeCommand(), a.topicAlterCommand(), a.topicDeleteCommand())
}

func (a *app) topicCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a topic",
		Example: `  penstock topic create logs
  penstock topic create orders -p 6 -c table.format=json -c retention.ms=86400000`,
		Args:              argCount(1, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	partitions := cmd.Flags().Int32P("partitions", "p", serverDefault, "the `COUNT` of partitions; -1 leaves it to the server")
	configs := topicConfigsFlag(cmd, "a topic config, such as table.format=json")
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		created, err := c.admin.CreateTopic(ctx, *partitions, serverDefault, configs, args[0])
		if err != nil {
			return topicError(args[0], err, created.ErrMessage)
		}
		a.sayCreated(created)
		return nil
	})
	return cmd
}

func (a *app) sayCreated(t kadm.CreateTopicResponse) {
	table := ""
	if config := t.Configs[tableFormatConfig]; config.MaybeValue() != "" {
		table = " and a table of the same name"
	}
	a.sayf("Created topic %s, with %s%s.", t.Topic, render.Count(t.NumPartitions, "partition"), table)
}

func (a *app) topicAlterCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "alter NAME",
		Short: "Change a topic's configs, or add partitions",
		Example: `  penstock topic alter orders -c table.format=json
  penstock topic alter orders -p 12 --unset retention.ms`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).topicNames),
	}
	partitions := cmd.Flags().IntP("partitions", "p", 0, "grow to this `COUNT` of partitions")
	configs := topicConfigsFlag(cmd, "a topic config to set")
	unset := cmd.Flags().StringSlice("unset", nil, "return a config `KEY` to its default; may be repeated")
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		var changes []kadm.AlterConfig
		for key, value := range configs {
			changes = append(changes, kadm.AlterConfig{Op: kadm.SetConfig, Name: key, Value: value})
		}
		for _, key := range *unset {
			changes = append(changes, kadm.AlterConfig{Op: kadm.DeleteConfig, Name: key})
		}
		if len(changes) == 0 && *partitions == 0 {
			return usageError(cmd, errors.New("say what to change, with -c, --unset or -p"))
		}
		if len(changes) > 0 {
			if err := c.alterConfigs(ctx, args[0], changes); err != nil {
				return err
			}
			a.sayf("Changed %s of topic %s.", render.Count(len(changes), "config"), args[0])
		}
		if *partitions != 0 {
			if err := c.growTopic(ctx, args[0], *partitions); err != nil {
				return err
			}
			a.sayf("Topic %s now has %s.", args[0], render.Count(*partitions, "partition"))
		}
		return nil
	})
	return cmd
}

func (c *connection) alterConfigs(ctx context.Context, name string, changes []kadm.AlterConfig) error {
	results, err := c.admin.AlterTopicConfigs(ctx, changes, name)
	if err != nil {
		return topicError(name, err, "")
	}
	result, err := results.On(name, nil)
	return topicError(name, errors.Join(err, result.Err), result.ErrMessage)
}

func (c *connection) growTopic(ctx context.Context, name string, partitions int) error {
	results, err := c.admin.UpdatePartitions(ctx, partitions, name)
	return topicError(name, errors.Join(err, results[name].Err), results[name].ErrMessage)
}

func (a *app) topicDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:               "delete NAME",
		Short:             "Delete a topic, its messages and its tables",
		Example:           `  penstock topic delete orders --yes`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).topicNames),
	}
	yes := yesFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		name := args[0]
		if _, err := c.topic(ctx, name); err != nil {
			return err
		}
		tables, err := c.tablesByTopic(ctx)
		if err != nil {
			return err
		}
		if dropped := tables[name]; len(dropped) > 0 {
			a.sayf("This deletes every message of topic %s, and drops table %s.", name, strings.Join(dropped, " and table "))
		} else {
			a.sayf("This deletes every message of topic %s.", name)
		}
		if !*yes {
			if err := a.confirm(); err != nil {
				return err
			}
		}
		if deleted, err := c.admin.DeleteTopic(ctx, name); err != nil {
			return topicError(name, err, deleted.ErrMessage)
		}
		a.sayf("Deleted topic %s.", name)
		return nil
	})
	return cmd
}
