package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/render"
)

type topicSummary struct {
	Name       string   `json:"name"`
	Partitions int      `json:"partitions"`
	Messages   int64    `json:"messages"`
	Tables     []string `json:"tables"`
}

type topicDescription struct {
	topicSummary
	Configs map[string]string `json:"configs"`
	Offsets []span            `json:"offsets"`
}

func summarizeTopic(name string, spans []span, tables []string) topicSummary {
	s := topicSummary{Name: name, Partitions: len(spans), Tables: append([]string{}, tables...)}
	for _, span := range spans {
		s.Messages += span.End - span.Start
	}
	return s
}

func (a *app) topicListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the topics",
		Example: `  penstock topic list --format jsonl`,
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		spans, err := c.spans(ctx)
		if err != nil {
			return err
		}
		tables, err := c.tablesByTopic(ctx)
		if err != nil {
			return err
		}
		var topics []topicSummary
		for _, name := range slices.Sorted(maps.Keys(spans)) {
			topics = append(topics, summarizeTopic(name, spans[name], tables[name]))
		}
		return printList(a.stdout, *format, topics,
			left("topic", func(t topicSummary) string { return t.Name }),
			right("partitions", func(t topicSummary) int { return t.Partitions }),
			right("messages", func(t topicSummary) int64 { return t.Messages }),
			left("table", func(t topicSummary) string { return strings.Join(t.Tables, ", ") }),
		)
	})
	return cmd
}

func (a *app) topicDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "describe NAME",
		Short: "Show a topic's partitions and configs",
		Example: `  penstock topic describe orders
  penstock topic describe orders --all-configs`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).topicNames),
	}
	format := formatFlag(cmd)
	allConfigs := cmd.Flags().Bool("all-configs", false, "also show the configs left at their defaults")
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		d, err := c.describeTopic(ctx, args[0], *allConfigs)
		if err != nil {
			return err
		}
		if *format == formatJSONL {
			return printJSON(a.stdout, d)
		}
		return printSection(a.stdout, d.heading(), d.Offsets,
			right("partition", func(s span) int32 { return s.Partition }),
			right("start", func(s span) int64 { return s.Start }),
			right("end", func(s span) int64 { return s.End }),
		)
	})
	return cmd
}

func (c *connection) describeTopic(ctx context.Context, name string, allConfigs bool) (topicDescription, error) {
	spans, err := c.spansFrom(ctx, name, position{})
	if err != nil {
		return topicDescription{}, err
	}
	configs, err := c.topicConfigs(ctx, name)
	if err != nil {
		return topicDescription{}, topicError(name, err, "")
	}
	tables, err := c.tablesByTopic(ctx)
	d := topicDescription{summarizeTopic(name, spans, tables[name]), map[string]string{}, spans}
	for _, config := range configs {
		if allConfigs || config.Source == kmsg.ConfigSourceDynamicTopicConfig {
			d.Configs[config.Key] = config.MaybeValue()
		}
	}
	return d, err
}

func (d topicDescription) heading() string {
	var b strings.Builder
	fmt.Fprintf(&b, "Topic %s: %s, %s", d.Name, render.Count(d.Partitions, "partition"), render.Count(d.Messages, "message"))
	for _, table := range d.Tables {
		fmt.Fprintf(&b, ", table %s", table)
	}
	for _, key := range slices.Sorted(maps.Keys(d.Configs)) {
		fmt.Fprintf(&b, "\n  %s=%s", key, render.Printable(d.Configs[key]))
	}
	return b.String()
}
