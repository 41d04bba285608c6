package scale

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
)

// dataVariable makes the test binary a broker, in a process whose costs are all its own.
const dataVariable = "SCALE_BROKER_DATA"

func TestMain(m *testing.M) {
	if dir := os.Getenv(dataVariable); dir != "" {
		serve(dir)
		return
	}
	m.Run()
}

// usage is what a broker says of itself.
type usage struct {
	Addr          string
	CPU           time.Duration
	ResidentBytes int
	LiveBytes     uint64 // Go's heap and stacks
}

// serve answers each line of its input with its usage. The line "collect" first has it collect its garbage.
func serve(dir string) {
	c := server.DefaultConfig()
	c.DataDir, c.KafkaAddr, c.HTTPAddr = dir, "127.0.0.1:0", "127.0.0.1:0"
	s := check.Must(server.Start(context.Background(), c))
	defer s.Close(context.Background())
	for asked := bufio.NewScanner(os.Stdin); asked.Scan(); {
		var size, residentPages int
		check.Must(fmt.Sscan(string(check.Must(os.ReadFile("/proc/self/statm"))), &size, &residentPages))
		var used syscall.Rusage
		check.Must(used, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
		if asked.Text() == "collect" {
			runtime.GC()
		}
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		fmt.Println(string(check.Must(json.Marshal(usage{
			s.KafkaAddr(), time.Duration(used.Utime.Nano() + used.Stime.Nano()), residentPages * os.Getpagesize(), memory.HeapAlloc + memory.StackInuse,
		}))))
	}
}

type broker struct {
	questions io.Writer
	answers   *json.Decoder
}

func startBroker(b *testing.B) broker {
	process := exec.Command(check.Must(os.Executable()))
	process.Env, process.Stderr = append(os.Environ(), dataVariable+"="+b.TempDir()), os.Stderr
	in, out := check.Must(process.StdinPipe()), check.Must(process.StdoutPipe())
	check.OK(b, process.Start())
	b.Cleanup(func() {
		in.Close()
		check.OK(b, process.Wait())
	})
	return broker{in, json.NewDecoder(out)}
}

func (b broker) ask(question string) (u usage) {
	check.Must(fmt.Fprintln(b.questions, question))
	err := b.answers.Decode(&u)
	return check.Must(u, err)
}

// percentCPU returns the share of one core that the broker uses, once it has settled.
func (b broker) percentCPU() float64 {
	const settling, measuring = time.Second, 3 * time.Second
	time.Sleep(settling)
	before, start := b.ask("usage"), time.Now()
	time.Sleep(measuring)
	return 100 * (b.ask("usage").CPU - before.CPU).Seconds() / time.Since(start).Seconds()
}
