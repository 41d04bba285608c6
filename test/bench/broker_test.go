package bench

import (
	"bufio"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/bench"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cli"
)

// asCommand makes the test's own binary the penstock command.
const asCommand = "BENCH_RUN_AS_PENSTOCK"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(cli.Main())
	}
	if addr := os.Getenv(asEmptyServer); addr != "" {
		panic(serveNothing(addr))
	}
	m.Run()
}

// process is a broker of any make, on this machine.
type process struct {
	addr string
	pid  int
}

// cpuSeconds assumes Linux's 100 ticks a second.
func (p process) cpuSeconds() float64 {
	stat := string(check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.pid))))
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')'):])
	return (check.Must(strconv.ParseFloat(fields[12], 64)) + check.Must(strconv.ParseFloat(fields[13], 64))) / 100
}

// counter reads a line such as "VmHWM" of "status", in kilobytes, or "write_bytes" of "io".
func (p process) counter(file, name string) float64 {
	text := check.Must(os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.pid, file)))
	return check.Must(strconv.ParseFloat(string(regexp.MustCompile(`(?m)^` + name + `:\s*(\d+)`).FindSubmatch(text)[1]), 64))
}

func (p process) peakMB() float64 { return p.counter("status", "VmHWM") * 1024 / 1e6 }

// broker is a Penstock that ends with its benchmark.
type broker struct {
	process
	b          *testing.B
	program    string
	http, data string
	args, env  []string
	cmd        *exec.Cmd
}

func freeAddr() string {
	l := check.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer l.Close()
	return l.Addr().String()
}

func startBroker(b *testing.B, env []string, args ...string) *broker {
	p := &broker{process: process{addr: freeAddr()}, b: b, program: os.Args[0], http: freeAddr(), data: b.TempDir(), args: args, env: env}
	p.start()
	b.Cleanup(func() { p.stop(syscall.SIGTERM) })
	return p
}

// start returns once the broker says that it is ready.
func (p *broker) start() {
	p.cmd = exec.Command(p.program, append([]string{"serve", "--data", p.data, "--kafka", p.addr, "--http", p.http, "--flight", "off", "--pg", "off"}, p.args...)...)
	p.cmd.Env = slices.Concat(os.Environ(), p.env, []string{asCommand + "=1"})
	said := bufio.NewScanner(check.Must(p.cmd.StderrPipe()))
	check.OK(p.b, p.cmd.Start())
	p.pid = p.cmd.Process.Pid
	var last string
	for !strings.Contains(last, "is ready") {
		if !said.Scan() {
			p.b.Fatalf("the broker did not start: %s", last)
		}
		last = said.Text()
	}
	go func() {
		for said.Scan() {
			if strings.Contains(said.Text(), "level=ERROR") {
				fmt.Fprintln(os.Stderr, said.Text())
			}
		}
	}()
}

func (p *broker) stop(signal syscall.Signal) {
	check.OK(p.b, p.cmd.Process.Signal(signal))
	_ = p.cmd.Wait() // a killed broker has failed, as it was meant to
}

func (p *broker) folderBytes(name string) (total float64) {
	_ = filepath.WalkDir(filepath.Join(p.data, name), func(_ string, entry fs.DirEntry, _ error) error {
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			total += float64(info.Size())
		}
		return nil // a file may go while it is counted
	})
	return total
}

// workload is the standard one, from prebuilt batches.
func workload(changes ...func(*bench.Config)) bench.Config {
	c := bench.DefaultConfig()
	c.Prebuilt, c.Idempotent, c.Producers, c.Consumers, c.Duration = true, true, 4, 4, *runFor
	for _, change := range changes {
		change(&c)
	}
	return c
}

func keyed(c *bench.Config)     { c.Keyed = true }
func writeOnly(c *bench.Config) { c.Consumers = 0 }

// outcome is what a workload got from some brokers, and what it cost each.
type outcome struct {
	bench.Result
	mbPerSecond, cpuPerGB float64
	cpuSeconds            []float64
}

func run(b *testing.B, c bench.Config, brokers ...process) (o outcome) {
	c.Brokers = []string{brokers[0].addr}
	o.cpuSeconds = make([]float64, len(brokers))
	also := c.Measuring
	c.Measuring = func(begins bool) {
		if also != nil {
			also(begins)
		}
		for i, p := range brokers {
			if begins {
				o.cpuSeconds[i] = -p.cpuSeconds()
			} else {
				o.cpuSeconds[i] += p.cpuSeconds()
			}
		}
	}
	var err error
	o.Result, err = bench.Run(b.Context(), c)
	check.OK(b, err)
	if o.mbPerSecond = o.Written.MBPerSecond; o.Read != nil {
		o.mbPerSecond = o.Read.MBPerSecond / float64(c.Copies)
	}
	for _, seconds := range o.cpuSeconds {
		o.cpuPerGB += seconds / (float64(o.Written.Bytes) / 1e9)
	}
	settle()
	return o
}

// settle keeps a topic's deletion out of the next measurement. A disk that discards what is freed stalls for a while after the sync.
func settle() {
	time.Sleep(3500 * time.Millisecond)
	syscall.Sync()
	time.Sleep(time.Second)
}

// figures gathers the rounds of a benchmark, in which what is compared takes turns, and reports their medians.
type figures map[string][]float64

func inRounds(b *testing.B, round func(figures)) {
	f := figures{}
	for range *rounds {
		round(f)
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range f {
		if testing.Verbose() {
			fmt.Printf("%s: %.2f\n", unit, values)
		}
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

func (f figures) add(unit string, value float64) { f[unit] = append(f[unit], value) }

func (f figures) addRun(name string, o outcome) {
	f.add(name+"-MB/s", o.mbPerSecond)
	f.add(name+"-cpu-s/GB", o.cpuPerGB)
}
