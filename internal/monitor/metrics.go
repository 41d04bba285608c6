package monitor

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/penstock-io/penstock/internal/meter"
)

// scrapeTimeout leaves a scrape the broker's own series when the catalog hangs.
const scrapeTimeout = 5 * time.Second

// Handler serves the metrics.
func (m *Monitor) Handler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{m})
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// collector describes nothing beforehand, so that each series is named only where it is measured.
type collector struct{ *Monitor }

func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(to chan<- prometheus.Metric) {
	s := scrape{to: to, limit: c.Limit}
	s.broker(c.Monitor)
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	survey, err := c.Survey(ctx)
	if s.gauge("catalog_up", "Whether the catalog could be read for this scrape.", flag(err == nil)); err != nil {
		return
	}
	s.gauge("catalog_behind", "Whether the catalog has lost commits that the store shows.", flag(survey.Behind))
	s.topics(survey.Topics, c.Log)
	s.groups(survey.Groups)
	s.tables(survey.Tables, c.Queries.Tables())
	s.reactions(survey.Triggers, survey.Jobs)
}

type scrape struct {
	to     chan<- prometheus.Metric
	limit  int
	labels prometheus.Labels
}

// with takes names and values in turn.
func (s scrape) with(labels ...string) scrape {
	s.labels = prometheus.Labels{}
	for pair := range slices.Chunk(labels, 2) {
		s.labels[pair[0]] = strings.ToValidUTF8(pair[1], "?")
	}
	return s
}

func (s scrape) describe(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("penstock_"+name, help, nil, s.labels)
}

func (s scrape) gauge(name, help string, value float64) {
	s.to <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value)
}

func (s scrape) counter(name, help string, value int64) {
	s.to <- prometheus.MustNewConstMetric(s.describe(name+"_total", help), prometheus.CounterValue, float64(value))
}

func (s scrape) histogram(name, help string, h *meter.Histogram) {
	r, buckets, count := h.Read(), map[float64]uint64{}, uint64(0)
	for i, each := range r.Counts {
		if count += each; i < len(meter.Bounds) {
			buckets[meter.Bounds[i].Seconds()] = count
		}
	}
	s.to <- prometheus.MustNewConstHistogram(s.describe(name+"_seconds", help), count, r.Sum.Seconds(), buckets)
}

func (s scrape) cache(name, help string, c *meter.Cache) {
	s.with("result", "hit").counter(name, help, c.Hits.Load())
	s.with("result", "miss").counter(name, help, c.Misses.Load())
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

// heaviest returns those of some kind that get series of their own, and says how many do not.
func heaviest[T any](s scrape, kind string, all []T, weight func(T) int64) []T {
	s.with("kind", kind).gauge("metrics_omitted", "How many have no series of their own, for --metrics-limit.", float64(max(len(all)-s.limit, 0)))
	sorted := slices.SortedStableFunc(slices.Values(all), func(a, b T) int { return cmp.Compare(weight(b), weight(a)) })
	return sorted[:min(len(sorted), s.limit)]
}
