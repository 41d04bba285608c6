package bench

import (
	"flag"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/bench"
)

var (
	peerAddr = flag.String("peer", "", "the `address` of another broker on this machine, to compare with")
	peerPID  = flag.Int("peer-pid", 0, "its process")
)

func syncingEach(c *bench.Config) { c.TopicConfigs = map[string]*string{"flush.messages": new("1")} }

func oneProducer(c *bench.Config) { c.Producers, c.Consumers = 1, 1 }

func eightCopies(c *bench.Config) { c.Copies = 8 }

// inGroups uses whole clients, at a rate that eight of them can follow.
func inGroups(c *bench.Config) { c.Prebuilt, c.Groups, c.Rate = false, true, 40_000 }

// readBack measures only the reading of 1.5 GB that have just been written, which is more than Penstock caches.
func readBack(b *testing.B, p process) outcome {
	var before, after float64
	o := run(b, workload(func(c *bench.Config) {
		c.MaxBytes, c.Duration = 1.5e9, time.Minute
		c.BeforeReading = func() { before = p.cpuSeconds() }
		c.Measuring = func(bool) { after = p.cpuSeconds() }
	}), p)
	o.cpuPerGB = (after - before) / (float64(o.Read.Bytes) / 1e9)
	return o
}

// BenchmarkPeer gives the same work by turns to Penstock and to another broker.
func BenchmarkPeer(b *testing.B) {
	if *peerAddr == "" || *peerPID == 0 {
		b.Skip("it needs -peer and -peer-pid")
	}
	ours, peer := startBroker(b, nil).process, process{*peerAddr, *peerPID}
	brokers := []struct {
		name string
		process
	}{{"ours", ours}, {"peer", peer}}
	for _, warming := range []bench.Config{workload(), workload(keyed), workload(keyed)} {
		run(b, warming, peer)
	}

	for _, work := range []struct {
		name               string
		config             bench.Config
		disk, syncingPeers bool
	}{
		{name: "sticky", config: workload(), disk: true},
		{name: "keyed", config: workload(keyed), disk: true, syncingPeers: true},
		{name: "write", config: workload(writeOnly), disk: true},
		{name: "100B", config: workload(func(c *bench.Config) { c.MessageBytes = 100 })},
		{name: "lz4", config: workload(func(c *bench.Config) { c.Codec = "lz4" })},
		{name: "zstd", config: workload(func(c *bench.Config) { c.Codec = "zstd" })},
	} {
		b.Run(work.name, func(b *testing.B) {
			inRounds(b, func(f figures) {
				if work.disk {
					f.add("disk-MB/s", writeRate(b))
				}
				for _, each := range brokers {
					f.addRun(each.name, run(b, work.config, each.process))
				}
				if c := work.config; work.syncingPeers {
					syncingEach(&c)
					f.addRun("syncing-peer", run(b, c, peer))
				}
			})
		})
	}

	for _, readers := range []struct {
		name string
		are  func(*bench.Config)
	}{{"readers", func(*bench.Config) {}}, {"groups", inGroups}} {
		b.Run(readers.name, func(b *testing.B) {
			run(b, workload(oneProducer, readers.are, eightCopies), peer)
			inRounds(b, func(f figures) {
				for _, each := range brokers {
					one, eight := run(b, workload(oneProducer, readers.are), each.process), run(b, workload(oneProducer, readers.are, eightCopies), each.process)
					f.addRun(each.name, eight)
					f.add(each.name+"-added-cpu-s/GB", (eight.cpuPerGB-one.cpuPerGB)/7)
				}
			})
		})
	}

	b.Run("read", func(b *testing.B) {
		inRounds(b, func(f figures) {
			for _, each := range brokers {
				f.addRun(each.name, readBack(b, each.process))
			}
		})
	})

	b.Run("latency", func(b *testing.B) {
		steady := func(c *bench.Config) { c.Prebuilt, c.Rate, c.Linger = false, 5000, 0 }
		run(b, workload(oneProducer, steady), peer)
		inRounds(b, func(f figures) {
			f.addLatency("ours", run(b, workload(oneProducer, steady), ours))
			f.addLatency("peer", run(b, workload(oneProducer, steady), peer))
			f.addLatency("syncing-peer", run(b, workload(oneProducer, steady, syncingEach), peer))
		})
		b.ReportMetric(ours.peakMB(), "ours-peak-MB")
		b.ReportMetric(peer.peakMB(), "peer-peak-MB")
	})
}

func (f figures) addLatency(name string, o outcome) {
	f.add(name+"-ack-p50-ms", o.Written.Latency.P50)
	f.add(name+"-ack-p99-ms", o.Written.Latency.P99)
	f.add(name+"-delivery-p50-ms", o.Read.Latency.P50)
	f.add(name+"-delivery-p99-ms", o.Read.Latency.P99)
}
