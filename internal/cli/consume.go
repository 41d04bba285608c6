package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// idleCheck is how often a consumer with nothing to read makes sure that the server is still there.
	idleCheck = 5 * time.Second

	// pollRecords bounds what is printed between two commits.
	pollRecords = 10_000
)

type consumeOptions struct {
	topic     string
	from      position
	count     int
	group     string
	stopAtEnd bool
	format    format
}

func (a *app) consumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume TOPIC",
		Short: "Print a topic's messages",
		Long: `Print a topic's messages, one a line, and wait for more until Ctrl-C.

With --group, reading goes on from the group's committed offsets (--from applies
where it has none), and exactly what was printed is committed.`,
		Example: `  penstock consume orders -n 10
  penstock consume orders --from 15m --stop-at-end --format jsonl
  penstock consume orders --group billing`,
		Args:              argCount(1, 1),
		ValidArgsFunction: a.completeFirstArg((*connection).topicNames),
	}
	o := consumeOptions{from: position{text: "start"}}
	flags := cmd.Flags()
	flags.Var(&o.from, "from", "where to begin; a TIME may be an age, such as 15m")
	flags.IntVarP(&o.count, "count", "n", 0, "stop after this `COUNT` of messages")
	flags.BoolVarP(&o.stopAtEnd, "stop-at-end", "e", false, "stop where the topic ends now, instead of waiting for more")
	flags.StringVarP(&o.group, "group", "g", "", "read as a member of this consumer `GROUP`")
	completeFlag(cmd, "group", a.completeName((*connection).groupNames))
	choiceFlag(cmd, &o.format, "format", "the values alone, or with their keys, offsets, times and headers", formatText, formatJSONL)
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) error {
		if flags.Changed("count") && o.count < 1 {
			return usageError(cmd, errors.New("the count must be at least 1"))
		}
		o.topic = args[0]
		return a.consume(ctx, c, o)
	})
	return cmd
}

// A consumer prints one topic.
type consumer struct {
	consumeOptions
	connection *connection
	client     *kgo.Client
	cursor     *cursor
	printer    recordPrinter
	printed    int
}

func (a *app) consume(ctx context.Context, c *connection, o consumeOptions) error {
	ctx, release := interruptible(ctx)
	defer release()
	spans, err := c.spansFrom(ctx, o.topic, o.from)
	if err != nil {
		return err
	}
	s := &consumer{
		consumeOptions: o,
		connection:     c,
		cursor:         newCursor(spans, o.group == ""),
		printer:        recordPrinter{out: bufio.NewWriterSize(a.stdout, 64<<10), format: o.format, escape: isTerminal(a.stdout)},
	}
	if s.client, err = c.newKafkaClient(s.clientOptions(spans)...); err != nil {
		return err
	}
	defer s.client.CloseAllowingRebalance()
	for ctx.Err() == nil && !s.finished() {
		if err := s.poll(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *consumer) clientOptions(spans []span) []kgo.Opt {
	opts := []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), // a partition may end with one
		kgo.FetchMaxBytes(8 << 20),
		kgo.BrokerMaxReadBytes(1 << 30),
		kgo.DisableFetchSessions(),
		kgo.KeepRetryableFetchErrors(), // or damaged data would be retried in silence for ever
	}
	if s.group != "" {
		return append(opts,
			kgo.ConsumerGroup(s.group),
			kgo.ConsumeTopics(s.topic),
			kgo.Balancers(kgo.RangeBalancer(), kgo.RoundRobinBalancer(), kgo.CooperativeStickyBalancer()),
			kgo.DisableAutoCommit(),
			kgo.BlockRebalanceOnPoll(),
			kgo.OnPartitionsAssigned(s.cursor.assigned),
			kgo.AdjustFetchOffsetsFn(s.cursor.resume),
		)
	}
	starts := map[int32]kgo.Offset{}
	for _, span := range spans {
		starts[span.Partition] = kgo.NewOffset().At(span.Start)
	}
	return append(opts, kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{s.topic: starts}))
}

func (s *consumer) counted() bool { return s.count > 0 && s.printed >= s.count }

func (s *consumer) finished() bool { return s.counted() || s.stopAtEnd && s.cursor.atEnd() }

// poll waits for messages, prints them, and commits them once they are written.
func (s *consumer) poll(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, idleCheck)
	defer cancel()
	if s.stopAtEnd {
		s.cursor.callAtEnd(cancel)
	}
	fetches := s.client.PollRecords(waiting, pollRecords)
	defer s.client.AllowRebalance()

	last, err := s.print(fetches)
	if err != nil {
		return err
	}
	if s.group != "" && len(last) > 0 {
		if err := s.client.CommitRecords(context.WithoutCancel(ctx), last...); err != nil {
			return fmt.Errorf("commit to group %s: %w", s.group, err)
		}
	}
	switch err := fetches.Err(); {
	case err == nil, errors.Is(err, context.Canceled), ctx.Err() != nil:
		return nil
	case errors.Is(err, kerr.KafkaStorageError):
		return fmt.Errorf("the server cannot read the stored messages of topic %s; its log names the file and the offsets", s.topic)
	case errors.Is(err, kerr.GroupAuthorizationFailed), errors.Is(err, kerr.InconsistentGroupProtocol):
		return groupError(s.group, err)
	case errors.Is(err, context.DeadlineExceeded), kerr.IsRetriable(err):
		_, err := s.connection.topic(context.WithoutCancel(ctx), s.topic)
		return err
	default:
		return topicError(s.topic, err, "")
	}
}

// print returns the last record that it dealt with in each partition.
func (s *consumer) print(fetches kgo.Fetches) ([]*kgo.Record, error) {
	last := map[int32]*kgo.Record{}
	for r := range fetches.RecordsAll() {
		if s.counted() {
			break
		}
		if beyondEnd := s.cursor.advance(r); beyondEnd && s.stopAtEnd {
			continue
		}
		last[r.Partition] = r
		if r.Attrs.IsControl() {
			continue
		}
		if err := s.printer.print(r); err != nil {
			return nil, err
		}
		s.printed++
	}
	return slices.Collect(maps.Values(last)), s.printer.out.Flush()
}
