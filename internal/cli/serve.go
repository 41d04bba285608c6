package cli

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/demo"
	"github.com/penstock-io/penstock/internal/server"
)

// drainTimeout is how long a stopping server waits for the work it has accepted.
const drainTimeout = 25 * time.Second

var logLevels = map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}

func (a *app) serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker",
		Long: `Run the broker. SIGTERM or Ctrl-C lets it finish what it has accepted; a second
signal stops it at once, and still loses nothing that it acknowledged.

Every flag is also a variable (--query-memory is PENSTOCK_QUERY_MEMORY) and a key
of the --config file. A flag beats a variable, and a variable beats the file.`,
		Example: `  penstock serve --demo
  penstock serve --data /var/lib/penstock --memory 1GB
  penstock serve --catalog postgres://penstock@db/penstock --store s3://events/prod
  penstock serve --kafka 0.0.0.0:9092 --auth --admin-password-file admin.txt --tls-cert server.pem --tls-key server.key
  penstock serve --config penstock.yaml`,
		Args: argCount(0, 0),
	}
	settings := serveFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := settings.load(cmd); err != nil {
			return err
		}
		options := &slog.HandlerOptions{Level: logLevels[settings.logLevel]}
		if settings.Logger = slog.New(slog.NewTextHandler(a.stderr, options)); settings.logFormat == "json" {
			// What is said to a person would break up the log's lines.
			settings.Logger, a.stderr = slog.New(slog.NewJSONHandler(a.stderr, options)), io.Discard
		}
		err := a.serve(cmd.Context(), settings.Config, settings.demo)
		if err != nil && a.stderr == io.Discard {
			settings.Logger.Error("the broker has failed", "error", err)
		}
		return err
	}
	return cmd
}

// serveSettings are the flags of serve, which doctor takes too.
type serveSettings struct {
	server.Config
	file, logLevel, logFormat string
	demo                      bool
}

func serveFlags(cmd *cobra.Command) *serveSettings {
	s := &serveSettings{Config: server.DefaultConfig()}
	serverFlags(cmd, &s.Config)
	securityFlags(cmd, &s.Security)
	cmd.Flags().StringVar(&s.file, "config", "", "a YAML `FILE` whose keys are the flags of serve")
	cmd.Flags().BoolVar(&s.demo, "demo", false, "feed the broker an imaginary shop's events, to try queries on")
	choiceFlag(cmd, &s.logLevel, "log-level", "the least important events to log", "info", "debug", "warn", "error")
	choiceFlag(cmd, &s.logFormat, "log-format", "how to write each line of the log", "text", "json")
	return s
}

// load completes the settings from their file.
func (s *serveSettings) load(cmd *cobra.Command) error {
	if s.file != "" {
		if err := applyConfigFile(cmd.Flags(), s.file); err != nil {
			return err
		}
	}
	if s.demo && (s.Security.Auth || s.Security.TLS.Cert != "") {
		return errors.New("--demo cannot go with --auth or --tls-cert: its shop is an ordinary client, with no password or certificate")
	}
	s.Version = version()
	return nil
}

func serverFlags(cmd *cobra.Command, cfg *server.Config) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&cfg.DataDir, "data", cfg.DataDir, "the `DIR` that holds the broker's data")
	flags.StringVar(&cfg.StoreURL, "store", cfg.StoreURL, "a directory or s3://BUCKET/PREFIX `URL` for messages and tables (default: inside --data)")
	flags.StringVar(&cfg.CatalogURL, "catalog", cfg.CatalogURL, "a postgres:// `URL`; brokers that share it and --store are a cluster (default: inside --data)")
	flags.StringVar(&cfg.RegistryURL, "registry", cfg.RegistryURL, "the `URL` of a schema registry for tables to use (default: the one served at /registry)")
	flags.StringVar(&cfg.EncryptionKeyFile, "encryption-key-file", cfg.EncryptionKeyFile, "encrypt all stored data with the first key in this `FILE`: 64 hex digits on each line")
	flags.StringVar(&cfg.KafkaAddr, "kafka", cfg.KafkaAddr, "the `ADDR` to serve Kafka's protocol on")
	flags.StringVar(&cfg.HTTPAddr, "http", cfg.HTTPAddr, "the `ADDR` to serve HTTP on")
	flags.StringVar(&cfg.FlightAddr, "flight", cfg.FlightAddr, "the `ADDR` to serve Arrow Flight SQL on, or off (default: "+server.DefaultFlightAddr+", if it is free)")
	flags.StringVar(&cfg.PostgresAddr, "pg", cfg.PostgresAddr, "the `ADDR` to serve PostgreSQL's protocol on, or off (default: "+server.DefaultPostgresAddr+", if it is free)")
	flags.StringVar(&cfg.Advertise, "advertise", cfg.Advertise, "the `HOST:PORT` that Kafka clients are told to use, if not --kafka")
	flags.Var((*listeners)(&cfg.Listeners), "listener", "another Kafka port, as NAME://ADDR?advertise=HOST:PORT&tls=on|off&client-cert=required|optional|none; may be repeated")
	flags.StringVar(&cfg.Rack, "rack", cfg.Rack, "this broker's `ZONE`, for clients that name theirs")
	flags.Var((*size)(&cfg.MemoryBytes), "memory", "memory for messages in flight and in the cache")
	flags.Var((*size)(&cfg.QueryMemoryBytes), "query-memory", "memory for each SQL query; four can run at once")
	flags.DurationVar(&cfg.QueryTimeout, "query-timeout", cfg.QueryTimeout, "the longest that a query may run")
	flags.DurationVar(&cfg.SnapshotLife, "snapshot-life", cfg.SnapshotLife, "how long an Iceberg snapshot keeps its files once its table has changed")
	flags.Var((*size)(&cfg.ReserveBytes), "reserve", "free disk space below which new messages are refused (default: a tenth of the disk, up to 2GB)")
	flags.DurationVar(&cfg.FlushInterval, "flush-interval", cfg.FlushInterval, "on S3, the least time between two uploads that are not full")
	flags.Var((*size)(&cfg.CacheBytes), "cache", "on S3, disk space in --data for copies of table files (default: half of what is free); with encryption, memory for them (default: 1GB)")
	flags.IntVar(&cfg.MetricsLimit, "metrics-limit", cfg.MetricsLimit, "the `COUNT` of topics, and likewise of groups, tables, triggers and jobs, that have their own metrics")
	flags.BoolVar(&cfg.AutoCreateTopics, "auto-create-topics", cfg.AutoCreateTopics, "create a topic when a Kafka client asks for a missing one")
	flags.Int32Var(&cfg.DefaultPartitions, "default-partitions", cfg.DefaultPartitions, "the `COUNT` of partitions in a topic created without one")
	flags.StringVar(&cfg.TablePattern, "table-pattern", cfg.TablePattern, "give a JSON table to each new topic whose name matches this `REGEXP`")
	flags.DurationVar(&cfg.GroupInitialDelay, "group-initial-delay", cfg.GroupInitialDelay, "how long a new consumer group waits for more members")
	flags.DurationVar(&cfg.GroupSessions.Min, "group-min-session-timeout", cfg.GroupSessions.Min, "the shortest session that a member of a classic group may ask for")
	flags.DurationVar(&cfg.GroupSessions.Max, "group-max-session-timeout", cfg.GroupSessions.Max, "the longest session that a member of a classic group may ask for")
	flags.DurationVar(&cfg.GroupTiming.HeartbeatInterval, "group-heartbeat-interval", cfg.GroupTiming.HeartbeatInterval, "how often a member of a KIP-848 group sends heartbeats")
	flags.DurationVar(&cfg.GroupTiming.SessionTimeout, "group-session-timeout", cfg.GroupTiming.SessionTimeout, "how long a member of a KIP-848 group may be silent")
	flags.DurationVar(&cfg.OffsetRetention, "offset-retention", cfg.OffsetRetention, "how long an empty group's offsets are kept")
}

func (a *app) serve(ctx context.Context, cfg server.Config, withDemo bool) error {
	// The server outlives the signal, which only tells it to drain.
	running, release := interruptible(ctx)
	defer release()
	firstStart := isMissingOrEmpty(cfg.DataDir)
	defer holdBallast()()
	buffer.SpoolIn(cfg.DataDir)
	srv, err := server.Start(ctx, cfg)
	if err != nil {
		return err
	}
	a.sayf("Penstock %s is ready.\n  Kafka  %s\n  HTTP   %s\n  Data   %s", cfg.Version, srv.KafkaAddr(), srv.HTTPURL(), cfg.DataDir)
	if a.stderr == io.Discard {
		cfg.Logger.Info("the broker is ready", "version", cfg.Version, "kafka", srv.KafkaAddr(), "http", srv.HTTPURL(), "flight", srv.FlightAddr(), "pg", srv.PostgresAddr())
	}
	for _, l := range cfg.Listeners {
		a.sayf("  Kafka  %s (%s)", srv.ListenerAddr(l.Name), l.Name)
	}
	if addr := srv.FlightAddr(); addr != "" {
		a.sayf("  Flight %s", addr)
	}
	if addr := srv.PostgresAddr(); addr != "" {
		a.sayf("  PG     %s", addr)
	}
	if cfg.StoreURL != "" {
		a.sayf("  Store  %s", cfg.StoreURL)
	}
	if withDemo {
		err = a.runDemo(running, srv, cfg.Logger)
	} else {
		if firstStart {
			a.suggest(srv, cfg.Security)
			a.sayf(`  echo '{"greeting": "hello"}' | penstock produce events`)
			a.sayf("  penstock sql \"select * from events\"\n  penstock consume events")
		}
		<-running.Done()
	}

	a.sayf("Stopping; another signal stops it at once.")
	draining, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	return errors.Join(err, srv.Close(draining))
}

// runDemo feeds the server until ctx ends.
func (a *app) runDemo(ctx context.Context, srv *server.Server, logger *slog.Logger) error {
	feed, err := demo.Start(ctx, srv.KafkaAddr(), logger)
	if err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	defer feed.Close()
	a.sayf("\nThe demo's shop is open, with an hour of history.")
	a.suggest(srv, server.Security{})
	for _, q := range demo.Queries() {
		a.sayf("  # %s\n  penstock sql \"%s\"", q.Question, q.SQL)
	}
	<-ctx.Done()
	return nil
}

// suggest opens a list of commands to try.
func (a *app) suggest(srv *server.Server, security server.Security) {
	a.sayf("\nThe console is at %s/. Or try these in another terminal:", srv.HTTPURL())
	if url := srv.HTTPURL(); url != defaultServer {
		a.sayf("  export PENSTOCK_SERVER=%s", url)
	}
	if security.TLS.Cert != "" {
		a.sayf("  export PENSTOCK_CA_CERT=ca.pem     # the certificate's authority, unless the system trusts it")
	}
	if security.AdminPasswordFile != "" {
		a.sayf("  export PENSTOCK_USER=%s     # it asks for the password", server.AdminName)
	}
}

func isMissingOrEmpty(dir string) bool {
	entries, err := os.ReadDir(dir)
	return errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0
}
