package monitor

import (
	"math"
	"time"

	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/job"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/trigger"
)

func (s scrape) broker(m *Monitor) {
	logged, queried := &m.Log.Meters, &m.Queries.Meters
	s.with("version", m.Cluster.Self().Version, "cluster_id", m.Cluster.ID()).gauge("info", "The broker's version and cluster.", 1)
	s.gauge("ready", "Whether the broker should get traffic, as /readyz says.", flag(m.Ready() == nil))
	s.gauge("kafka_connections", "Open connections of Kafka's protocol.", float64(m.Connections()))
	states := map[cluster.State]int{cluster.Live: 0, cluster.Silent: 0}
	for _, member := range m.Cluster.Members() {
		states[member.State]++
	}
	for state, count := range states {
		s.with("state", string(state)).gauge("brokers", "The cluster's brokers, as this one sees them.", float64(count))
	}
	s.traffic("", &logged.Total)
	s.histogram("flush", "Time to write and sync a flush.", &logged.Flush)
	s.histogram("commit", "Time to commit flushes to the catalog.", &logged.Commit)
	s.histogram("append", "Time from handing batches to the log until they can be acknowledged.", &logged.Append)
	s.histogram("query", "Time from a statement's arrival to its last row.", &queried.Time)
	s.counter("query_errors", "Statements that failed.", queried.Errors.Load())
	s.gauge("queries", "Statements that are running or waiting.", float64(len(m.Queries.Running())))
	s.cache("log_cache_bytes", "Bytes fetched from memory, and from the store.", &logged.Cache)
	s.cache("table_cache_files", "Uses of a table's file that was at hand, and of one that had to be read whole first.", m.Files.CacheMeter())
	s.gauge("upkeep_lag_seconds", "How overdue a round of retention and folding is.", m.Log.UpkeepLag().Seconds())
	if space, err := m.Store.Space(); err == nil && space.TotalBytes > 0 {
		s.gauge("store_free_bytes", "Free space in a directory store.", float64(space.FreeBytes))
		s.gauge("store_size_bytes", "The size of its file system.", float64(space.TotalBytes))
	}
}

func (s scrape) traffic(prefix string, t *log.Traffic) {
	s.counter(prefix+"messages_in", "Messages appended through this broker.", t.MessagesIn.Load())
	s.counter(prefix+"bytes_in", "Bytes appended through this broker.", t.BytesIn.Load())
	s.counter(prefix+"bytes_out", "Bytes fetched through this broker.", t.BytesOut.Load())
	s.counter(prefix+"batches_refused", "Batches that broke a rule, or found the store full.", t.Refused.Load())
	s.counter(prefix+"batches_failed", "Batches that could not be stored.", t.Failed.Load())
}

func (s scrape) topics(all []Topic, l *log.Log) {
	var stored int64
	for _, t := range all {
		stored += t.Bytes
	}
	s.gauge("log_bytes", "Stored bytes of all topics.", float64(stored))
	for _, t := range heaviest(s, "topic", all, func(t Topic) int64 { return t.Bytes + l.TrafficOf(t.ID).BytesIn.Load() }) {
		s := s.with("topic", t.Name)
		s.traffic("topic_", l.TrafficOf(t.ID))
		s.gauge("topic_bytes", "A topic's stored bytes.", float64(t.Bytes))
		s.gauge("topic_partitions", "Its partitions.", float64(t.Partitions))
	}
}

func (s scrape) groups(all []Group) {
	type reader struct {
		group, topic string
		lag          int64
	}
	var readers []reader
	for _, g := range all {
		for i, p := range g.Positions {
			if i == 0 || p.Topic != g.Positions[i-1].Topic {
				readers = append(readers, reader{group: g.ID, topic: p.Topic})
			}
			readers[len(readers)-1].lag += p.Lag
		}
	}
	for _, r := range heaviest(s, "group", readers, func(r reader) int64 { return r.lag }) {
		s.with("group", r.group, "topic", r.topic).gauge("group_lag", "Offsets that a group has yet to commit in a topic.", float64(r.lag))
	}
}

// troubled puts what is failing before all else.
func troubled(failing bool, weight int64) int64 {
	if failing {
		return math.MaxInt64
	}
	return weight
}

func (s scrape) tables(all []table.Info, tables *table.Tables) {
	for _, t := range heaviest(s, "table", all, func(t table.Info) int64 { return troubled(tables.Failure(t.Name) != nil, t.Bytes+t.TailBytes) }) {
		s := s.with("table", t.Name)
		s.gauge("table_rows", "A table's rows.", float64(t.Rows))
		s.gauge("table_bytes", "The size of its files.", float64(t.Bytes))
		s.gauge("table_files", "Its files.", float64(t.Files))
		s.gauge("table_outdated_files", "Those that await a rewrite.", float64(t.Outdated))
		s.gauge("table_tail_bytes", "The messages that it has yet to write out.", float64(t.TailBytes))
		s.gauge("table_misfits", "The rows in its files that have an _error.", float64(t.Misfits))
		s.gauge("table_failing", "Whether this broker's last try to write it out failed.", flag(tables.Failure(t.Name) != nil))
	}
}

func (s scrape) reactions(triggers []trigger.Info, jobs []job.Job) {
	for _, t := range heaviest(s, "trigger", triggers, func(t trigger.Info) int64 { return troubled(t.Failure != "", t.Lag) }) {
		s := s.with("trigger", t.Name)
		s.gauge("trigger_lag", "Offsets that a trigger has yet to deliver.", float64(t.Lag))
		s.gauge("trigger_failing", "Whether it is waiting to try again.", flag(t.Failure != ""))
		s.counter("trigger_dead_letters", "Events that it gave up on.", t.DeadLettered)
	}
	overdue := func(j job.Job) int64 {
		if j.Paused || j.Finished() {
			return 0
		}
		return int64(max(time.Since(j.Due()), 0))
	}
	// Prometheus keeps the label job for itself.
	for _, j := range heaviest(s, "job", jobs, overdue) {
		s.with("name", j.Name).gauge("job_overdue_seconds", "How long a job's next window has been due.", time.Duration(overdue(j)).Seconds())
	}
}
