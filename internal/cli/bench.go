package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/bench"
	"github.com/penstock-io/penstock/internal/render"
)

func (a *app) benchCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench",
		Short: "Measure the throughput and latency of any Kafka cluster",
		Long: `Measure the throughput and latency of Penstock, or of any Kafka cluster.

A run makes a topic of its own, writes to it with acks=all, reads and verifies
every message, and deletes the topic. Without --rate it writes as fast as it can,
so the cluster needs room for that much, and latencies are mostly queueing.`,
		Example: `  penstock bench --brokers 127.0.0.1:9092
  penstock bench --rate 5000 --duration 1m --format jsonl
  penstock bench --keyed --idempotent --codec zstd -c table.format=json`,
		Args: argCount(0, 0),
	}
	cfg := bench.DefaultConfig()
	flags := cmd.Flags()
	flags.StringSliceVar(&cfg.Brokers, "brokers", []string{"127.0.0.1:9092"}, "Kafka addresses, as `HOST:PORT` with commas between")
	flags.DurationVar(&cfg.Duration, "duration", cfg.Duration, "how long to write")
	flags.IntVar(&cfg.Rate, "rate", cfg.Rate, "messages a second, in all (default: as fast as possible)")
	flags.Var((*size)(&cfg.MessageBytes), "size", "the size of a message")
	flags.Var((*size)(&cfg.BatchBytes), "batch", "the largest batch")
	flags.DurationVar(&cfg.Linger, "linger", cfg.Linger, "how long a batch waits to fill")
	flags.Int32VarP(&cfg.Partitions, "partitions", "p", cfg.Partitions, "the topic's `COUNT` of partitions")
	flags.Int16Var(&cfg.ReplicationFactor, "replicas", cfg.ReplicationFactor, "the topic's replication `FACTOR`; -1 leaves it to the cluster")
	flags.IntVar(&cfg.Producers, "producers", cfg.Producers, "producing clients")
	flags.IntVar(&cfg.Consumers, "consumers", cfg.Consumers, "consuming clients, which share the partitions; 0 reads nothing back")
	flags.IntVar(&cfg.Copies, "copies", cfg.Copies, "how many times everything is read")
	flags.BoolVar(&cfg.Groups, "groups", cfg.Groups, "read each copy in a consumer group of one member")
	flags.BoolVar(&cfg.Prebuilt, "prebuilt", cfg.Prebuilt, "send one ready-made batch over bare connections, which takes far less CPU than a client does; reads are not timed")
	flags.BoolVar(&cfg.Keyed, "keyed", cfg.Keyed, "spread messages over the partitions by key, instead of filling one batch at a time")
	flags.BoolVar(&cfg.Idempotent, "idempotent", cfg.Idempotent, "use idempotent producers")
	choiceFlag(cmd, &cfg.Codec, "codec", "the compression", "none", "gzip", "snappy", "lz4", "zstd")
	cfg.TopicConfigs = topicConfigsFlag(cmd, "a config for the topic")
	format := formatFlag(cmd)
	a.loginFlags.add(flags, "", "")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if cfg.Groups && !flags.Changed("consumers") {
			cfg.Consumers = 1
		}
		if cfg.Login, err = a.readLogin(a.loginFlags); err != nil {
			return err
		}
		return a.bench(cmd.Context(), cfg, *format)
	}
	return cmd
}

func (a *app) bench(ctx context.Context, cfg bench.Config, f format) error {
	ctx, release := interruptible(ctx)
	defer release()
	var previous bench.Progress
	cfg.Progress = func(p bench.Progress) {
		rate := func(messages int64) float64 {
			return float64(messages*cfg.MessageBytes) / 1e6 / (p.Elapsed - previous.Elapsed).Seconds()
		}
		a.sayf("%6s  writing %7.1f MB/s  reading %7.1f MB/s  %s",
			p.Elapsed.Round(time.Second), rate(p.Written-previous.Written), rate(p.Read-previous.Read), render.Count(p.Written, "message"))
		previous = p
	}
	result, err := bench.Run(ctx, cfg)
	if err != nil {
		return err
	}
	if f == formatJSONL {
		return printJSON(a.stdout, result)
	}
	return a.printBench(result)
}

func (a *app) printBench(result bench.Result) error {
	type row struct {
		name string
		bench.Side
	}
	rows := []row{{"acknowledged", result.Written}}
	if result.Read != nil {
		rows = append(rows, row{"end to end", *result.Read})
	}
	figure := func(name string, decimals int, value func(row) float64) field[row] {
		return right(name, func(r row) string { return fmt.Sprintf("%.*f", decimals, value(r)) })
	}
	latency := func(name string, value func(bench.Latency) float64) field[row] {
		return right(name, func(r row) string {
			if r.Latency == (bench.Latency{}) {
				return "-" // it was not timed
			}
			return fmt.Sprintf("%.2f", value(r.Latency))
		})
	}
	err := printList(a.stdout, formatTable, rows,
		left("", func(r row) string { return r.name }),
		right("messages", func(r row) int64 { return r.Messages }),
		figure("a second", 0, func(r row) float64 { return r.MessagesPerSecond }),
		figure("MB/s", 1, func(r row) float64 { return r.MBPerSecond }),
		latency("p50 ms", func(l bench.Latency) float64 { return l.P50 }),
		latency("p90 ms", func(l bench.Latency) float64 { return l.P90 }),
		latency("p99 ms", func(l bench.Latency) float64 { return l.P99 }),
		latency("p99.9 ms", func(l bench.Latency) float64 { return l.P999 }),
		latency("max ms", func(l bench.Latency) float64 { return l.Max }),
	)
	if err == nil && result.Verified {
		a.sayf("Every acknowledged message was read once, intact and in order.")
	}
	return err
}
