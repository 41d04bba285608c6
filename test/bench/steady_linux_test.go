package bench

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/bench"
	"github.com/penstock-io/penstock/internal/check"
)

var minutes = flag.Int("minutes", 10, "how long the sustained run writes")

// BenchmarkCatchUp reads 3 GB of keyed batches with cold caches: alone, and beside producers at a quarter of their top rate.
func BenchmarkCatchUp(b *testing.B) {
	broker := startBroker(b, nil)
	backlog := workload(keyed)
	backlog.Brokers, backlog.Duration, backlog.MaxBytes = []string{broker.addr}, time.Minute, 3e9
	chill := func() {
		broker.stop(syscall.SIGTERM)
		evict(b, broker.data)
		broker.start()
	}
	inRounds(b, func(f figures) {
		// The disk gets a backlog of its own, since a virtual machine's host caches what has been read once.
		c := backlog
		c.Consumers, c.Measuring = 0, func(begins bool) {
			if !begins {
				chill()
				f.add("disk-MB/s", readRate(b, broker.data))
			}
		}
		check.Must(bench.Run(b.Context(), c))
		settle()

		c = backlog
		c.BeforeReading = chill
		alone := check.Must(bench.Run(b.Context(), c))
		f.add("alone-MB/s", alone.Read.MBPerSecond)
		f.add("alone-cpu-s/GB", broker.cpuSeconds()/(float64(alone.Read.Bytes)/1e9))
		settle()

		produce := func(name string) {
			f.add(name, broker.steadyP99(int(alone.Written.MessagesPerSecond/4), time.Duration(alone.Read.Seconds*float64(time.Second))))
		}
		var producers sync.WaitGroup
		c = backlog
		c.BeforeReading = func() {
			chill()
			settle()
			produce("quiet-p99-ms")
			settle()
			producers.Go(func() { produce("beside-p99-ms") })
		}
		c.Measuring = func(bool) { producers.Wait() } // before the backlog is deleted
		f.add("beside-MB/s", check.Must(bench.Run(b.Context(), c)).Read.MBPerSecond)
		settle()
	})
}

// steadyP99 times keyed producers. They have a process of their own, so that they do not wait for the readers' goroutines.
func (p *broker) steadyP99(messagesPerSecond int, duration time.Duration) (ms float64) {
	cmd := exec.Command(os.Args[0], "bench", "--brokers", p.addr, "--prebuilt", "--keyed", "--idempotent", "--producers", "4", "--consumers", "0",
		"--rate", strconv.Itoa(messagesPerSecond), "--duration", duration.String(), "--format", "jsonl")
	cmd.Env = append(os.Environ(), asCommand+"=1")
	var result bench.Result
	check.OK(p.b, json.Unmarshal(check.Must(cmd.Output()), &result))
	return result.Written.Latency.P99
}

// BenchmarkSustained writes keyed batches at full rate, while retention keeps about 6 GB.
func BenchmarkSustained(b *testing.B) {
	b.ReportMetric(writeRate(b), "disk-before-MB/s")
	broker := startBroker(b, nil)
	c := workload(keyed, writeOnly)
	c.Duration, c.TopicConfigs = time.Duration(*minutes)*time.Minute+2*time.Second, map[string]*string{"retention.bytes": new("32000000")}
	var last bench.Progress
	var rates, residentMB []float64
	c.Progress = func(p bench.Progress) {
		if p.Elapsed >= time.Duration(len(rates)+1)*time.Minute {
			rates = append(rates, float64((p.Written-last.Written)*c.MessageBytes)/1e6/(p.Elapsed-last.Elapsed).Seconds())
			last, residentMB = p, append(residentMB, broker.residentMB())
		}
	}
	o := run(b, c, broker.process)
	b.Logf("each minute: %.0f MB/s, and %.0f MB resident", rates, residentMB)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rates[len(rates)-1]/rates[0], "last/first")
	b.ReportMetric(broker.counter("io", "write_bytes")/float64(o.Written.Bytes), "written/produced")
	b.ReportMetric(writeRate(b), "disk-after-MB/s")
}

// BenchmarkIdle starts a broker that has one topic, and leaves it alone. It is the real program, since the tests' own is larger.
func BenchmarkIdle(b *testing.B) {
	broker, folder := startBroker(b, nil), b.TempDir()
	broker.program = filepath.Join(folder, "penstock")
	if said, err := exec.Command("go", "build", "-o", broker.program, "../../cmd/penstock").CombinedOutput(); err != nil {
		b.Fatalf("go build: %v\n%s", err, said)
	}
	// The kernel maps a file that has just been written in larger pieces than one that it has read.
	syscall.Sync()
	evict(b, folder)
	inRounds(b, func(f figures) {
		broker.stop(syscall.SIGTERM)
		f.add("s-to-first-ack", broker.untilAcknowledged(b.Context()).Seconds())
		before := broker.cpuSeconds()
		time.Sleep(*runFor)
		f.add("%-of-a-core", 100*(broker.cpuSeconds()-before)/runFor.Seconds())
		f.add("resident-MB", broker.residentMB())
		f.add("mapped-program-MB", broker.counter("status", "RssFile")*1024/1e6)
	})
}

func (p process) residentMB() float64 { return p.counter("status", "VmRSS") * 1024 / 1e6 }
