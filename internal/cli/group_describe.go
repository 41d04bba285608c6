package cli

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/render"
)

type groupSummary struct {
	Name    string `json:"name"`
	Type    string `json:"type"`
	State   string `json:"state"`
	Members int    `json:"members"`
	Lag     int64  `json:"lag"`
}

type groupDescription struct {
	groupSummary
	Partitions []partitionLag `json:"partitions"`
}

type partitionLag struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	Committed *int64 `json:"committed"`
	End       *int64 `json:"end_offset"`
	Lag       *int64 `json:"lag"`
	Client    string `json:"client,omitempty"`
	Host      string `json:"host,omitempty"`
}

// describeGroups describes those named, or all if none is, and leaves out any that does not exist.
func (c *connection) describeGroups(ctx context.Context, names ...string) ([]groupDescription, error) {
	listed, err := c.admin.ListGroups(ctx) // only this gives the type, and the state in that type's words
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = listed.Groups()
	}
	lags, err := c.admin.Lag(ctx, names...)
	if err != nil {
		return nil, err
	}
	var groups []groupDescription
	for _, g := range lags.Sorted() {
		if err := g.Error(); err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
			return nil, groupError(g.Group, err)
		} else if entry, exists := listed[g.Group]; exists && err == nil {
			groups = append(groups, describeGroup(entry, g))
		}
	}
	return groups, nil
}

func describeGroup(listed kadm.ListedGroup, g kadm.DescribedGroupLag) groupDescription {
	d := groupDescription{groupSummary{g.Group, listed.GroupType, listed.State, len(g.Members), g.Lag.Total()}, []partitionLag{}}
	for _, l := range g.Lag.Sorted() {
		p := partitionLag{Topic: l.Topic, Partition: l.Partition, Committed: known(l.Commit.At), End: known(l.End.Offset), Lag: known(l.Lag)}
		if l.Member != nil {
			p.Client, p.Host = l.Member.ClientID, l.Member.ClientHost
		}
		d.Partitions = append(d.Partitions, p)
	}
	return d
}

// known is nil for the negative numbers by which Kafka means "none".
func known(n int64) *int64 {
	if n < 0 {
		return nil
	}
	return &n
}

func optional(n *int64) string {
	if n == nil {
		return "-"
	}
	return strconv.FormatInt(*n, 10)
}

func (a *app) groupListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the consumer groups",
		Example: `  penstock group list --format jsonl`,
		Args:    argCount(0, 0),
	}
	format := formatFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, _ []string) error {
		described, err := c.describeGroups(ctx)
		if err != nil {
			return err
		}
		var groups []groupSummary
		for _, d := range described {
			groups = append(groups, d.groupSummary)
		}
		return printList(a.stdout, *format, groups,
			left("group", func(g groupSummary) string { return g.Name }),
			left("type", func(g groupSummary) string { return g.Type }),
			left("state", func(g groupSummary) string { return g.State }),
			right("members", func(g groupSummary) int { return g.Members }),
			right("lag", func(g groupSummary) int64 { return g.Lag }),
		)
	})
	return cmd
}

func (a *app) groupDescribeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "describe GROUP",
		Aliases: []string{"lag"},
		Short:   "Show a group's offsets and lag in each partition",
		Example: `  penstock group describe billing
  penstock group lag billing --format jsonl`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).groupNames),
	}
	format := formatFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		described, err := c.describeGroups(ctx, args[0])
		if err != nil {
			return err
		}
		if len(described) == 0 {
			return groupError(args[0], kerr.GroupIDNotFound)
		}
		d := described[0]
		if *format == formatJSONL {
			return printJSON(a.stdout, d)
		}
		heading := fmt.Sprintf("Group %s: %s, %s, lag %d", render.Printable(d.Name), d.State, render.Count(d.Members, "member"), d.Lag)
		return printSection(a.stdout, heading, d.Partitions,
			left("topic", func(p partitionLag) string { return p.Topic }),
			right("partition", func(p partitionLag) int32 { return p.Partition }),
			right("committed", func(p partitionLag) string { return optional(p.Committed) }),
			right("end", func(p partitionLag) string { return optional(p.End) }),
			right("lag", func(p partitionLag) string { return optional(p.Lag) }),
			left("client", func(p partitionLag) string { return p.Client }),
			left("host", func(p partitionLag) string { return p.Host }),
		)
	})
	return cmd
}
