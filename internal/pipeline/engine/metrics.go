package engine

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const metricPrefix = "penstock_pipeline_"

// Summary is what an engine has done so far.
type Summary struct {
	Read        int64
	Dropped     int64 // before they were read
	DeadLetters int64
	LastFailure string
	Delivered   map[string]int64 // messages, by topic
}

// Summary may be called at any time.
func (e *Engine) Summary() Summary {
	e.metrics.mu.Lock()
	defer e.metrics.mu.Unlock()
	s := Summary{
		Read:        e.queue.received.Load(),
		Dropped:     e.queue.dropped.Load() + e.systemDrops(),
		DeadLetters: e.metrics.deadLetters.Load(),
		Delivered:   maps.Clone(e.metrics.byTopic),
	}
	if failure := e.lastFailure.Load(); failure != nil {
		s.LastFailure = *failure
	}
	return s
}

// Metrics returns the engine's Prometheus metrics.
func (e *Engine) Metrics() prometheus.Gatherer { return e.metrics.registry }

// metrics are updated once for a batch, never for a record.
type metrics struct {
	registry       *prometheus.Registry
	stageRecords   *prometheus.CounterVec
	stageSeconds   *prometheus.CounterVec
	deliveredBytes prometheus.Counter
	latency        prometheus.Histogram
	topicDesc      *prometheus.Desc
	deadLetters    atomic.Int64

	mu      sync.Mutex
	byTopic map[string]int64
}

type stageMetrics struct{ passed, filtered, failed, seconds prometheus.Counter }

func newMetrics(e *Engine) *metrics {
	m := &metrics{registry: prometheus.NewRegistry(), byTopic: map[string]int64{}}
	registerer := prometheus.WrapRegistererWithPrefix(metricPrefix, m.registry)
	add := promauto.With(registerer)
	counter := func(name, help string, labels prometheus.Labels, read func() int64) {
		add.NewCounterFunc(prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(read()) })
	}
	const dropHelp = "Records lost because the source could not wait."
	counter("read_total", "Records taken from the source.", nil, e.queue.received.Load)
	counter("dropped_total", dropHelp, prometheus.Labels{"at": "queue"}, e.queue.dropped.Load)
	counter("dropped_total", dropHelp, prometheus.Labels{"at": "system"}, e.systemDrops)
	counter("dead_letters_total", "Records that failed.", nil, m.deadLetters.Load)
	add.NewGaugeFunc(prometheus.GaugeOpts{Name: "queue_bytes", Help: "Memory of the records that are read and not yet delivered."},
		func() float64 { return float64(e.queue.bytes()) })
	m.stageRecords = add.NewCounterVec(prometheus.CounterOpts{Name: "stage_records_total", Help: "Records that left a stage."}, []string{"stage", "outcome"})
	m.stageSeconds = add.NewCounterVec(prometheus.CounterOpts{Name: "stage_seconds_total", Help: "Time that workers spent in a stage."}, []string{"stage"})
	m.deliveredBytes = add.NewCounter(prometheus.CounterOpts{Name: "delivered_bytes_total", Help: "Bytes of keys and values acknowledged."})
	m.latency = add.NewHistogram(prometheus.HistogramOpts{
		Name: "latency_seconds", Help: "From the arrival of a batch's first record to the acknowledgement of its last.",
		Buckets: prometheus.ExponentialBuckets(0.00025, 2, 16),
	})
	m.topicDesc = prometheus.NewDesc("delivered_total", "Messages acknowledged.", []string{"topic"}, nil)
	registerer.MustRegister(m)
	return m
}

func (m *metrics) stage(name string) stageMetrics {
	return stageMetrics{
		passed:   m.stageRecords.WithLabelValues(name, "passed"),
		filtered: m.stageRecords.WithLabelValues(name, "filtered"),
		failed:   m.stageRecords.WithLabelValues(name, "failed"),
		seconds:  m.stageSeconds.WithLabelValues(name),
	}
}

func (m *metrics) delivered(j *job) {
	if j.received > 0 {
		m.latency.Observe(time.Since(j.opened).Seconds())
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	size := 0
	for i := range j.messages {
		size += len(j.messages[i].Key) + len(j.messages[i].Value)
		m.byTopic[j.messages[i].Topic]++
	}
	m.deliveredBytes.Add(float64(size))
}

func (m *metrics) Describe(out chan<- *prometheus.Desc) { out <- m.topicDesc }

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	byTopic := maps.Clone(m.byTopic)
	m.mu.Unlock()
	for topic, count := range byTopic {
		out <- prometheus.MustNewConstMetric(m.topicDesc, prometheus.CounterValue, float64(count), topic)
	}
}
