package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) groupCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "group",
		Short: "Inspect, reset and delete consumer groups",
		Example: `  penstock group describe billing
  penstock group reset billing --to start`,
	}, a.groupListCommand(), a.groupDescribeCommand(), a.groupResetCommand(), a.groupDeleteCommand())
}

// An offsetMove is one partition's part in a reset.
type offsetMove struct {
	Topic     string `json:"topic"`
	Partition int32  `json:"partition"`
	From      *int64 `json:"from"` // nil if nothing was committed
	To        int64  `json:"to"`
}

func (a *app) groupResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset GROUP --to start|end|OFFSET|TIME",
		Short: "Move a stopped group's committed offsets",
		Example: `  penstock group reset billing --to start
  penstock group reset billing --topic orders --to 2026-03-01T09:00:00Z
  penstock group reset billing --to 2h --dry-run`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).groupNames),
	}
	var to position
	cmd.Flags().Var(&to, "to", "where the group goes on from; a TIME may be an age, such as 15m")
	topics := cmd.Flags().StringSlice("topic", nil, "a `TOPIC` to reset; may be repeated (default: all that the group has read)")
	completeFlag(cmd, "topic", a.completeName((*connection).topicNames))
	dryRun := cmd.Flags().Bool("dry-run", false, "show the new offsets without committing them")
	format := formatFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		if to.text == "" {
			return usageError(cmd, errors.New("--to is missing"))
		}
		moves, err := c.planReset(ctx, args[0], *topics, to)
		if err != nil {
			return err
		}
		if *dryRun {
			a.sayf("This is a dry run: nothing was committed.")
		} else if err := c.commitReset(ctx, args[0], moves); err != nil {
			return err
		}
		return printList(a.stdout, *format, moves,
			left("topic", func(m offsetMove) string { return m.Topic }),
			right("partition", func(m offsetMove) int32 { return m.Partition }),
			right("from", func(m offsetMove) string { return optional(m.From) }),
			right("to", func(m offsetMove) int64 { return m.To }),
		)
	})
	return cmd
}

func (c *connection) planReset(ctx context.Context, group string, topics []string, to position) ([]offsetMove, error) {
	described, err := c.admin.DescribeGroups(ctx, group)
	if err != nil {
		return nil, groupError(group, err)
	}
	if members := len(described[group].Members); members > 0 {
		return nil, fmt.Errorf("group %s is active, with %s: stop its consumers first", group, render.Count(members, "member"))
	}
	committed, err := c.admin.FetchOffsets(ctx, group)
	if err != nil {
		return nil, groupError(group, err)
	}
	if len(topics) == 0 {
		for _, t := range committed.Partitions().Sorted() {
			topics = append(topics, t.Topic)
		}
	}
	if len(topics) == 0 {
		return nil, fmt.Errorf("group %s has no committed offsets: name a topic with --topic", group)
	}
	var moves []offsetMove
	for _, topic := range topics {
		spans, err := c.spansFrom(ctx, topic, to)
		if err != nil {
			return nil, err
		}
		for _, s := range spans {
			move := offsetMove{Topic: topic, Partition: s.Partition, To: s.Start}
			if old, ok := committed.Lookup(topic, s.Partition); ok && old.At >= 0 {
				move.From = &old.At
			}
			moves = append(moves, move)
		}
	}
	return moves, nil
}

func (c *connection) commitReset(ctx context.Context, group string, moves []offsetMove) error {
	var offsets kadm.Offsets
	for _, m := range moves {
		offsets.AddOffset(m.Topic, m.Partition, m.To, -1)
	}
	return groupError(group, c.admin.CommitAllOffsets(ctx, group, offsets))
}

func (a *app) groupDeleteCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "delete GROUP",
		Short:             "Delete a stopped group and its committed offsets",
		Example:           `  penstock group delete billing`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).groupNames),
		RunE: a.connected(func(ctx context.Context, c *connection, args []string) error {
			if _, err := c.admin.DeleteGroup(ctx, args[0]); err != nil {
				return groupError(args[0], err)
			}
			a.sayf("Deleted group %s.", args[0])
			return nil
		}),
	}
}

// groupError explains a failed request about a group.
func groupError(name string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kerr.GroupIDNotFound):
		return fmt.Errorf("there is no group %q: `penstock group list` shows those there are", name)
	case errors.Is(err, kerr.NonEmptyGroup), errors.Is(err, kerr.UnknownMemberID):
		return fmt.Errorf("group %s is active: stop its consumers first", name)
	case errors.Is(err, kerr.GroupAuthorizationFailed):
		return fmt.Errorf("not authorised for group %s: an administrator can allow that with `penstock acl allow`", name)
	case errors.Is(err, kerr.InconsistentGroupProtocol):
		return fmt.Errorf("the members of group %s share out partitions in a way that this command lacks: stop them, or use another group", name)
	}
	return fmt.Errorf("group %s: %w", name, err)
}
