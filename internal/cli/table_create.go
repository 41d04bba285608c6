package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/wire"
)

// backfillPoll is how often --wait asks how far a table has come.
const backfillPoll = 250 * time.Millisecond

// formatsByExtension has the format that a schema file's name implies.
var formatsByExtension = map[string]string{".avsc": "avro", ".proto": "protobuf"}

func (a *app) tableCreateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create NAME --topic TOPIC",
		Short: "Create a table of a topic's messages",
		Long: `Create a table of a topic's messages. Without --columns, it has a column for
each field that they turn out to have.`,
		Example: `  penstock table create sales --topic orders --columns 'id BIGINT NOT NULL, total DECIMAL(9,2), at TIMESTAMPTZ' \
      --sort-by id --partition-by 'day(at)'
  penstock table create customers --topic changes --latest
  penstock table create readings --topic sensors --schema reading.proto --message Reading`,
	}
	var spec wire.TableSpec
	var start, misfits string
	flags := cmd.Flags()
	flags.StringVar(&spec.Topic, "topic", "", "the `TOPIC` whose messages become rows")
	flags.StringVar(&spec.Columns, "columns", "", "the table's `COLUMNS`, as in 'a BIGINT, b VARCHAR'")
	flags.StringVar(&spec.Format, "input", "", "the messages' `FORMAT`: json, avro, protobuf or debezium (default: the topic's table.format, or json)")
	schemaFile := flags.String("schema", "", "a schema `FILE`, for messages that name none in the registry")
	flags.StringVar(&spec.Message, "message", "", "the `NAME` of the message in a Protobuf schema file")
	flags.BoolVar(&spec.Nested, "nested", false, "make structs of objects, instead of flattening them")
	flags.StringVar(&spec.Delimiter, "delimiter", "", "the `TEXT` that joins nested keys into a name (default __)")
	flags.BoolVar(&spec.Latest, "latest", false, "keep only the newest row for each Kafka key; a tombstone removes it")
	choiceFlag(cmd, &start, "from", "which message is the first row", "earliest", "now")
	arrangementFlags(cmd, &spec.SortBy, &spec.PartitionBy, &spec.RetentionMs, &misfits)
	wait := waitFlag(cmd)
	a.onTable(cmd, func(ctx context.Context, api *client.Client, name string) (err error) {
		if spec.Topic == "" {
			return usageError(cmd, errors.New("say which topic the table is of, with --topic"))
		}
		spec.Name, spec.FromNow, spec.Reject = name, start == "now", misfits == "reject"
		if spec.Schema, err = readSchemaFile(*schemaFile); err != nil {
			return err
		}
		if spec.Format == "" {
			spec.Format = formatsByExtension[filepath.Ext(*schemaFile)]
		}
		t, err := api.CreateTable(ctx, spec)
		if err != nil {
			return err
		}
		a.sayf("Created table %s, of topic %s.", t.Name, t.Topic)
		a.sayIfUnapplied(t)
		return a.followBackfill(ctx, api, t, *wait)
	})
	cmd.ValidArgsFunction = cobra.NoFileCompletions
	completeFlag(cmd, "topic", a.completeName((*connection).topicNames))
	return cmd
}

// arrangementFlags adds the settings that a table can be made with, and that can be changed later.
func arrangementFlags(cmd *cobra.Command, sortBy, partitionBy *[]string, retentionMs *int64, misfits *string) {
	cmd.Flags().Var((*sqlList)(sortBy), "sort-by", "the `COLUMNS` that files are sorted by, as in a,b")
	cmd.Flags().Var((*sqlList)(partitionBy), "partition-by", "the `FIELDS` that divide files: COLUMN, hour(C), day(C), month(C), year(C) or bucket(N, C)")
	cmd.Flags().Var((*lifetime)(retentionMs), "retention", "remove rows whose _timestamp is this `AGE`, such as 36h or 90d; 0 keeps them")
	choiceFlag(cmd, misfits, "misfits", "what to do with a message that does not fit", "keep", "reject")
}

func readSchemaFile(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	text, err := os.ReadFile(path)
	if err == nil && len(text) == 0 {
		err = fmt.Errorf("the schema file %s is empty", path)
	}
	return string(text), err
}

func waitFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("wait", false, "return only once the table has caught up with its topic")
}

// followBackfill says that a table has yet to catch up, or waits until it has.
func (a *app) followBackfill(ctx context.Context, api *client.Client, t wire.Table, wait bool) (err error) {
	if t.Backfill != nil && !wait {
		a.sayf("It is %s. Queries wait for that; `penstock table describe %s` shows how far it is.", tableState(t), t.Name)
	}
	if t.Backfill == nil || !wait {
		return nil
	}
	var status atomic.Pointer[string]
	status.Store(new(tableState(t)))
	defer a.showProgress(func() string { return "Table is " + *status.Load() })()
	for t.State == "backfilling" {
		select {
		case <-time.After(backfillPoll):
		case <-ctx.Done():
			return ctx.Err()
		}
		if t, err = api.Table(ctx, t.Name); err != nil {
			return err
		}
		status.Store(new(tableState(t)))
	}
	if t.Backfill != nil {
		return fmt.Errorf("table %s is %s", t.Name, tableState(t))
	}
	return nil
}

// sqlList is a flag for items with commas between them, which may also be
// repeated. Commas in brackets or double quotes belong to their items.
type sqlList []string

func (l *sqlList) Set(text string) error {
	start, depth, quoted := 0, 0, false
	for at, c := range text + "," {
		switch {
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '(':
			depth++
		case c == ')':
			depth--
		case c == ',' && depth == 0:
			if item := strings.TrimSpace(text[start:at]); item != "" {
				*l = append(*l, item)
			}
			start = at + 1
		}
	}
	if depth != 0 || quoted {
		return errors.New("a bracket or a quote is not closed")
	}
	return nil
}

func (l *sqlList) String() string { return strings.Join(*l, ",") }
func (*sqlList) Type() string     { return "LIST" }

// lifetime is a flag for milliseconds, spelled as a duration or in days.
type lifetime int64

func (l *lifetime) Set(text string) error {
	d, err := time.ParseDuration(text)
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		var days uint64
		if days, err = strconv.ParseUint(number, 10, 64); err == nil {
			d = time.Duration(min(days, math.MaxInt64/uint64(day))) * day
		}
	}
	if err != nil || d != 0 && d < time.Millisecond {
		return errors.New("expected an age such as 36h or 90d, or 0")
	}
	*l = lifetime(d.Milliseconds())
	return nil
}

func (l *lifetime) String() string {
	switch d := time.Duration(*l) * time.Millisecond; {
	case d == 0:
		return ""
	case d%day == 0:
		return fmt.Sprintf("%dd", d/day)
	default:
		return d.String()
	}
}

func (*lifetime) Type() string { return "AGE" }
