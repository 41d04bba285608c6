package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/render"
)

type produceOptions struct {
	topic     string
	key       string
	partition int32
	configs   topicConfigs
	delimiter string
	input     input.Options
}

func (a *app) produceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "produce TOPIC [FILE]",
		Short: "Send a file, or standard input, to a topic",
		Long: `Send a file, or standard input, to a topic, in order. A missing topic is created,
with a table when the input is JSON or CSV. The input may be gzip or zstd.

  lines   each line, byte for byte
  json    each value: JSON Lines, pretty-printed values, or the elements of an array
  csv     each row, as a JSON object named by the header row`,
		Example: `  penstock produce events events.jsonl
  penstock produce orders orders.csv.gz --key customer_id
  tail -f app.log | penstock produce logs --input lines`,
		Args:              argCount(1, 2),
		ValidArgsFunction: a.completeFirstArg((*connection).topicNames),
	}
	var o produceOptions
	flags := cmd.Flags()
	choiceFlag(cmd, &o.input.Format, "input", "how to split the input into messages", input.Auto, input.Lines, input.JSON, input.CSV)
	flags.StringVar(&o.key, "key", "", "the `FIELD` that is each message's key and picks its partition, such as user.id")
	flags.Int32Var(&o.partition, "partition", 0, "the partition `NUMBER` for messages without --key")
	flags.StringVar(&o.input.Encoding, "encoding", "", "the text encoding's `NAME`, such as windows-1252 (default: UTF-8 or UTF-16)")
	flags.IntVar(&o.input.SkipLines, "skip-lines", 0, "ignore this `COUNT` of lines at the start, such as a title")
	flags.StringVar(&o.delimiter, "delimiter", "", "the `CHARACTER` between CSV cells (default: comma, semicolon, tab or |)")
	choiceFlag(cmd, &o.input.Header, "header", "whether CSV starts with a header row", input.HeaderAuto, input.HeaderYes, input.HeaderNo)
	choiceFlag(cmd, &o.input.Decimal, "decimal", "how CSV spells numbers: 1,234.5 or 1.234,5", input.DecimalAuto, input.DecimalPoint, input.DecimalComma)
	o.configs = topicConfigsFlag(cmd, "a config for the topic, if it has to be created")
	cmd.MarkFlagsMutuallyExclusive("key", "partition")
	cmd.RunE = a.connected(func(ctx context.Context, c *connection, args []string) (err error) {
		o.topic = args[0]
		if o.input.Delimiter, err = parseDelimiter(o.delimiter); err != nil {
			return err
		}
		if len(args) == 1 || args[1] == "-" {
			if isTerminal(a.stdin) {
				a.sayf("Type a message on each line, and Ctrl-D to finish.")
			}
			return a.produce(ctx, c, a.stdin, o)
		}
		file, err := os.Open(args[1])
		if err != nil {
			return err
		}
		defer file.Close()
		o.input.Name = args[1]
		return a.produce(ctx, c, file, o)
	})
	return cmd
}

func parseDelimiter(text string) (byte, error) {
	switch {
	case text == "":
		return 0, nil
	case text == "tab" || text == `\t`:
		return '\t', nil
	case len(text) != 1 || text == `"` || text == "\n" || text == "\r":
		return 0, fmt.Errorf("the delimiter %q is neither one ASCII character nor the word tab", text)
	}
	return text[0], nil
}

func (a *app) produce(ctx context.Context, c *connection, source io.Reader, o produceOptions) error {
	// An interrupt or a failed delivery stops the reading. What was read is still seen through.
	reading, release := interruptible(ctx)
	defer release()
	reading, stopReading := context.WithCancelCause(reading)
	defer stopReading(nil)

	o.input.Live = !isRegularFile(source)
	reader, err := input.Open(cancellable(reading, source), o.input)
	if err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	if reader.Undecided() { // a topic created now would lack the table that later input may want
		a.sayf("The input is empty, so nothing was sent.")
		return nil
	}
	if o.key != "" && reader.Format() == input.Lines {
		return errors.New("--key needs JSON or CSV, and the input is read as lines")
	}
	maxMessageBytes, err := a.prepareTopic(ctx, c, o, reader)
	if err != nil {
		return err
	}
	s, err := newSender(ctx, c, o, maxMessageBytes, stopReading)
	if err != nil {
		return err
	}
	stopProgress := func() {}
	if !isTerminal(source) {
		stopProgress = a.showProgress(func() string { return "Sent " + s.totals() })
	}
	err = s.sendAll(ctx, reader)
	stopProgress()
	if err != nil {
		return fmt.Errorf("%w; sent %s", err, s.totals())
	}
	a.sayf("Sent %s to %s, read as %s.", s.totals(), o.topic, reader.Format())
	for _, note := range reader.Notes() {
		a.sayf("%s", render.Printable(note))
	}
	return nil
}

// prepareTopic creates the topic if it is missing, and returns its max.message.bytes.
func (a *app) prepareTopic(ctx context.Context, c *connection, o produceOptions, reader *input.Reader) (int, error) {
	configs, err := c.topicConfigs(ctx, o.topic)
	// Only the attempt to create a topic says what is wrong with its name.
	if errors.Is(err, kerr.UnknownTopicOrPartition) || errors.Is(err, kerr.InvalidTopicException) {
		if reader.Format() != input.Lines && o.configs[tableFormatConfig] == nil {
			o.configs[tableFormatConfig] = new("json")
		}
		if err := rehearse(ctx, c, o, reader); err != nil {
			return 0, err
		}
		switch created, err := c.admin.CreateTopic(ctx, serverDefault, serverDefault, o.configs, o.topic); {
		case err == nil:
			a.sayCreated(created)
		case !errors.Is(err, kerr.TopicAlreadyExists):
			return 0, topicError(o.topic, err, created.ErrMessage)
		}
		configs, err = c.topicConfigs(ctx, o.topic)
	}
	if err != nil {
		return 0, topicError(o.topic, err, "")
	}
	topic, err := c.topic(ctx, o.topic)
	if err != nil {
		return 0, err
	}
	if _, ok := topic.Partitions[o.partition]; !ok {
		return 0, noPartition(o, len(topic.Partitions))
	}
	return strconv.Atoi(configValue(configs, "max.message.bytes"))
}

// rehearse fails if a new topic would not get even the first message, so that it is not created.
func rehearse(ctx context.Context, c *connection, o produceOptions, reader *input.Reader) error {
	answers, err := c.admin.ValidateCreateTopics(ctx, serverDefault, serverDefault, o.configs, o.topic)
	if err != nil {
		return topicError(o.topic, err, "")
	}
	planned := answers[o.topic]
	if errors.Is(planned.Err, kerr.TopicAlreadyExists) {
		return nil
	} else if planned.Err != nil {
		return topicError(o.topic, planned.Err, planned.ErrMessage)
	}
	if o.partition < 0 || o.partition >= planned.NumPartitions {
		return noPartition(o, int(planned.NumPartitions))
	}
	limit := planned.Configs["max.message.bytes"]
	maxMessageBytes, err := strconv.Atoi(limit.MaybeValue())
	if err != nil {
		return fmt.Errorf("read the new topic's max.message.bytes: %w", err)
	}
	switch _, err := o.readRecord(reader.Peek, maxMessageBytes); {
	case err == nil || errors.Is(err, io.EOF):
		return nil
	case errors.Is(err, input.ErrTooLarge):
		return fmt.Errorf("%w for a new topic, which takes %s: raise that with -c max.message.bytes=N; nothing was sent", err, render.Count(maxMessageBytes, "byte"))
	default:
		return fmt.Errorf("%w; nothing was sent", err)
	}
}

func noPartition(o produceOptions, partitions int) error {
	return fmt.Errorf("topic %s has no partition %d: it has %d, numbered from 0", o.topic, o.partition, partitions)
}

func isRegularFile(source io.Reader) bool {
	file, ok := source.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}

// cancellable returns a reader that fails when ctx ends, even while source blocks.
func cancellable(ctx context.Context, source io.Reader) io.Reader {
	r, w := io.Pipe()
	context.AfterFunc(ctx, func() { w.CloseWithError(context.Cause(ctx)) })
	go func() {
		// The wrapper hides a file's WriteTo, which would copy in small pieces.
		_, err := io.CopyBuffer(w, struct{ io.Reader }{source}, make([]byte, 1<<20))
		w.CloseWithError(err)
	}()
	return r
}
