package topic

const (
	// TableFormatConfig is the config that gives a topic a table.
	TableFormatConfig = "table.format"

	maxLong = "9223372036854775807"
)

// The values of TableFormatConfig.
const (
	FormatJSON     = "json"
	FormatAvro     = "avro"
	FormatProtobuf = "protobuf"
	FormatDebezium = "debezium"
)

// CopyConfig says when a topic has a Parquet copy of its messages. The others are its values.
const (
	CopyConfig   = "iceberg.copy"
	CopyOnDemand = "on-demand"
	CopyAlways   = "always"
	CopyNever    = "never"
)

// definitions holds the topic configs of Kafka 3.9 and 4.x, and Penstock's own
// table.* and iceberg.*, sorted by name. Where releases differ it takes the default of 3.9
// and the widest range, so that settings copied from any of them are accepted.
var definitions = []Config{
	{
		Name: "cleanup.policy", Default: "delete", Domain: cleanupPolicy, Synonym: "log.cleanup.policy",
		Effect: "With delete, retention removes old records. With compact, a record is removed once a later one has its key.",
	},
	{Name: "compression.gzip.level", Default: "-1", Domain: gzipLevel, Synonym: "compression.gzip.level"},
	{Name: "compression.lz4.level", Default: "9", Domain: intBetween(1, 17), Synonym: "compression.lz4.level"},
	{
		Name: "compression.type", Default: "producer", Synonym: "compression.type",
		Domain: oneOf("producer", "uncompressed", "gzip", "snappy", "lz4", "zstd"),
		Effect: "The codec that batches are stored in. producer keeps each as it was sent.",
	},
	{Name: "compression.zstd.level", Default: "3", Domain: intBetween(-131072, 22), Synonym: "compression.zstd.level"},
	{
		Name: "delete.retention.ms", Default: "86400000", Domain: longFrom(0), Synonym: "log.cleaner.delete.retention.ms",
		Effect: "How long a tombstone stays once compaction has removed what it deletes.",
	},
	{Name: "errors.deadletterqueue.group.enable", Default: "false", Domain: boolean},
	{Name: "file.delete.delay.ms", Default: "60000", Domain: longFrom(0), Synonym: "log.segment.delete.delay.ms"},
	{Name: "flush.messages", Default: maxLong, Domain: longFrom(1), Synonym: "log.flush.interval.messages"},
	{Name: "flush.ms", Default: maxLong, Domain: longFrom(0), Synonym: "log.flush.interval.ms"},
	{Name: "follower.replication.throttled.replicas", Domain: replicaList},
	{
		Name: CopyConfig, Default: CopyOnDemand, Domain: oneOf(CopyOnDemand, CopyAlways, CopyNever),
		Effect: "When the topic has a Parquet copy for Iceberg's readers: from the first time that one asks for it, always, or never.",
	},
	{Name: "index.interval.bytes", Default: "4096", Domain: intFrom(0), Synonym: "log.index.interval.bytes"},
	{Name: "internal.segment.bytes", Default: "1073741824", Domain: intFrom(1)},
	{Name: "leader.replication.throttled.replicas", Domain: replicaList},
	{Name: "local.retention.bytes", Default: "-2", Domain: longFrom(-2), Synonym: "log.local.retention.bytes"},
	{Name: "local.retention.ms", Default: "-2", Domain: longFrom(-2), Synonym: "log.local.retention.ms"},
	{
		Name: "max.compaction.lag.ms", Default: maxLong, Domain: longFrom(1), Synonym: "log.cleaner.max.compaction.lag.ms",
		Effect: "The age at which records are compacted, however few they are.",
	},
	{Name: "max.decompressed.message.bytes", Default: "2147483639", Domain: intFrom(1)},
	{
		Name: "max.message.bytes", Default: "1048588", Domain: intFrom(0), Synonym: "message.max.bytes",
		Effect: "The largest record batch accepted, as the producer sends it.",
	},
	{Name: "message.downconversion.enable", Default: "true", Domain: boolean, Synonym: "log.message.downconversion.enable"},
	{Name: "message.format.version", Default: "3.0-IV1", Domain: kafkaVersion, Synonym: "log.message.format.version"},
	{
		Name: "message.timestamp.after.max.ms", Default: maxLong, Domain: longFrom(0), Synonym: "log.message.timestamp.after.max.ms",
		Effect: "How far ahead of the broker's clock a CreateTime timestamp may be.",
	},
	{
		Name: "message.timestamp.before.max.ms", Default: maxLong, Domain: longFrom(0), Synonym: "log.message.timestamp.before.max.ms",
		Effect: "How far behind the broker's clock a CreateTime timestamp may be.",
	},
	{
		Name: "message.timestamp.difference.max.ms", Default: maxLong, Domain: longFrom(0), Synonym: "log.message.timestamp.difference.max.ms",
		Effect: "Stands in for whichever of the before and after limits is at its default.",
	},
	{
		Name: "message.timestamp.type", Default: "CreateTime", Domain: oneOf("CreateTime", "LogAppendTime"), Synonym: "log.message.timestamp.type",
		Effect: "Whether a record has its producer's timestamp or the time of its append.",
	},
	{
		Name: "min.cleanable.dirty.ratio", Default: "0.5", Domain: ratio, Synonym: "log.cleaner.min.cleanable.ratio",
		Effect: "The share of a partition that must be new before it is compacted again.",
	},
	{
		Name: "min.compaction.lag.ms", Default: "0", Domain: longFrom(0), Synonym: "log.cleaner.min.compaction.lag.ms",
		Effect: "The age under which a record is not compacted.",
	},
	{Name: "min.insync.replicas", Default: "1", Domain: intFrom(1), Synonym: "min.insync.replicas"},
	{Name: "preallocate", Default: "false", Domain: boolean, Synonym: "log.preallocate"},
	{Name: "remote.copy.lag.bytes", Default: "-1", Domain: longFrom(-1), Synonym: "log.remote.copy.lag.bytes"},
	{Name: "remote.copy.lag.ms", Default: "0", Domain: longFrom(-1), Synonym: "log.remote.copy.lag.ms"},
	{Name: "remote.log.copy.disable", Default: "false", Domain: boolean},
	{Name: "remote.log.delete.on.disable", Default: "false", Domain: boolean},
	{Name: "remote.storage.enable", Default: "false", Domain: boolean},
	{
		Name: "retention.bytes", Default: "-1", Domain: anyLong, Synonym: "log.retention.bytes",
		Effect: "The size past which a partition loses its oldest records. Negative means no limit.",
	},
	{
		Name: "retention.ms", Default: "604800000", Domain: longFrom(-1), Synonym: "log.retention.ms",
		Effect: "The age past which records are removed. -1 keeps them for ever.",
	},
	{
		Name: "segment.bytes", Default: "1073741824", Domain: intFrom(14), Synonym: "log.segment.bytes",
		Effect: "How many new bytes, up to 128 MiB, start a compaction.",
	},
	{Name: "segment.index.bytes", Default: "10485760", Domain: intFrom(4), Synonym: "log.index.size.max.bytes"},
	{Name: "segment.jitter.ms", Default: "0", Domain: longFrom(0), Synonym: "log.roll.jitter.ms"},
	{
		Name: "segment.ms", Default: "604800000", Domain: longFrom(1), Synonym: "log.roll.ms",
		Effect: "How old the first new record must be to start a compaction of fewer bytes.",
	},
	{
		Name: "table.backpressure", Default: "true", Domain: boolean,
		Effect: "Whether producers are slowed to the pace of a table of the topic that falls behind.",
	},
	{
		Name: TableFormatConfig, Domain: tableFormat,
		Effect: "Gives the topic a SQL table of the same name, expanded from messages in this format.",
	},
	{Name: "unclean.leader.election.enable", Default: "false", Domain: boolean, Synonym: "unclean.leader.election.enable"},
}
