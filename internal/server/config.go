package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"time"

	"github.com/penstock-io/penstock/internal/group"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/group/consumer"
	"github.com/penstock-io/penstock/internal/iceberg"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/monitor"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/topic"
)

// minMemoryBytes leaves room for a few requests of the usual megabyte.
const minMemoryBytes = 16 << 20

// minHeartbeatInterval leaves a waiting member, which is asked for more, a few milliseconds between them.
const minHeartbeatInterval = 50 * time.Millisecond

// Config is a broker's settings. Start from DefaultConfig.
type Config struct {
	DataDir    string
	StoreURL   string // a folder inside DataDir when empty
	CatalogURL string // likewise; a catalog at a URL can be shared with other brokers
	// RegistryURL is a schema registry to use instead of the one in the catalog.
	RegistryURL string

	EncryptionKeyFile string // empty for no encryption at rest

	// Each of these four addresses may be followed by a Listener's options.
	KafkaAddr string
	HTTPAddr  string
	// Each of these two may be Off. When empty it is its default, if nothing else has that port.
	FlightAddr, PostgresAddr string
	Advertise                string     // HOST:PORT for Kafka clients; KafkaAddr when empty
	Listeners                []Listener // besides that one
	Rack                     string

	Security Security

	MemoryBytes      int64
	QueryMemoryBytes int64
	ReserveBytes     int64 // zero for a tenth of the disk, up to 2 GiB
	CacheBytes       int64 // for copies of table files from S3; zero for half of the free disk, or with encryption 1 GiB of memory
	QueryTimeout     time.Duration
	FlushInterval    time.Duration
	SnapshotLife     time.Duration

	AutoCreateTopics  bool
	DefaultPartitions int32
	TablePattern      string

	GroupInitialDelay time.Duration
	GroupSessions     classic.SessionLimits
	GroupTiming       consumer.Timing
	OffsetRetention   time.Duration

	MetricsLimit int

	Version string
	Logger  *slog.Logger
}

// DefaultConfig returns the settings of a broker that is given none. They are Kafka's, where it has them.
func DefaultConfig() Config {
	return Config{
		DataDir:           "./penstock-data",
		KafkaAddr:         "127.0.0.1:9092",
		HTTPAddr:          "127.0.0.1:8092",
		Security:          defaultSecurity(),
		MemoryBytes:       log.DefaultMemoryBytes,
		QueryMemoryBytes:  query.DefaultMemoryBytes,
		QueryTimeout:      query.DefaultTimeout,
		FlushInterval:     log.DefaultFlushInterval,
		SnapshotLife:      iceberg.DefaultSnapshotLife,
		MetricsLimit:      monitor.DefaultLimit,
		AutoCreateTopics:  true,
		DefaultPartitions: 1,
		GroupInitialDelay: 3 * time.Second,
		GroupSessions:     classic.DefaultSessionLimits,
		GroupTiming:       group.DefaultTiming,
		OffsetRetention:   7 * 24 * time.Hour,
	}
}

// shared reports whether other brokers can use the same catalog.
func (c Config) shared() bool { return c.CatalogURL != "" }

func (c Config) validate() error {
	switch {
	case c.DataDir == "":
		return errors.New("--data must name a folder")
	case c.MemoryBytes < minMemoryBytes:
		return fmt.Errorf("--memory must be at least %d MB", minMemoryBytes>>20)
	case c.DefaultPartitions < 1 || c.DefaultPartitions > topic.MaxPartitions:
		return fmt.Errorf("--default-partitions must be from 1 to %d", topic.MaxPartitions)
	case c.ReserveBytes < 0 || c.GroupInitialDelay < 0 || c.OffsetRetention < 0:
		return errors.New("--reserve, --group-initial-delay and --offset-retention cannot be negative")
	case c.GroupTiming.HeartbeatInterval < minHeartbeatInterval || c.GroupTiming.SessionTimeout <= c.GroupTiming.HeartbeatInterval:
		return fmt.Errorf("--group-heartbeat-interval must be at least %v, and less than --group-session-timeout", minHeartbeatInterval)
	case c.GroupSessions.Min <= 0 || c.GroupSessions.Max < c.GroupSessions.Min:
		return errors.New("--group-min-session-timeout must be more than zero, and at most --group-max-session-timeout")
	case c.FlushInterval <= 0:
		return errors.New("--flush-interval must be more than zero")
	case c.MetricsLimit < 0:
		return errors.New("--metrics-limit cannot be negative")
	case c.SnapshotLife < time.Second:
		return errors.New("--snapshot-life must be at least a second")
	case c.shared() && c.StoreURL == "":
		return errors.New("--catalog needs --store: an s3:// URL, or a directory that every broker has mounted")
	}
	for i, l := range c.Listeners {
		if l.Name == "" || slices.ContainsFunc(c.Listeners[:i], func(earlier Listener) bool { return earlier.Name == l.Name }) {
			return fmt.Errorf("each --listener needs a name of its own, and %q is not", l.Name)
		}
	}
	_, err := c.topicOptions()
	return cmp.Or(err, c.Security.validate())
}

func (c Config) topicOptions() (topic.Options, error) {
	options := topic.Options{DefaultPartitions: c.DefaultPartitions}
	if c.TablePattern == "" {
		return options, nil
	}
	var err error
	if options.TablePattern, err = regexp.Compile(c.TablePattern); err != nil {
		return options, fmt.Errorf("--table-pattern: %w", err)
	}
	return options, nil
}
