package cluster

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
)

// alarming matches what no fault of these tests should make a broker log.
var alarming = regexp.MustCompile(`(?m)^.*(panic|fatal error|SIGSEGV|BEHIND THE STORE|advertises this one's address).*$`)

// broker is a place in the cluster, which one process after another fills. Only its test starts and signals it.
type broker struct {
	t           *testing.T
	name        string
	kafka, http string
	api         *client.Client
	args, env   []string
	logPath     string
	skew        time.Duration // of its clock, from its next start

	toCatalog []*proxy // one for each host in the URL
	toStore   []*proxy // none for a directory

	inService atomic.Bool // as a load balancer would have it
	process   *exec.Cmd   // nil while it is down
	exited    chan struct{}
}

func (b *broker) String() string { return b.name }

var portsTaken atomic.Int32

// firstPort is random so that two runs of the tests do not meet.
var firstPort = 20000 + rand.Int32N(10000)

// freeAddr returns a port below those of outgoing connections, none of which can then take it during a restart.
func freeAddr() string {
	for {
		if listener, err := net.Listen("tcp", addrOf("127.0.0.1", firstPort+portsTaken.Add(1))); err == nil {
			listener.Close()
			return listener.Addr().String()
		}
	}
}

func addrOf(host string, port int32) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

// launch starts a process with an empty data folder.
func (b *broker) launch() {
	log, err := os.OpenFile(b.logPath, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	check.OK(b.t, err)
	defer log.Close()
	fmt.Fprintf(log, "--- starting with its clock off by %v\n", b.skew)
	cmd := exec.Command(check.Must(program()), append([]string{"serve", "--data", b.t.TempDir(), "--kafka", b.kafka, "--http", b.http, "--flight", "off", "--pg", "off"}, b.args...)...)
	cmd.Env = append(slices.Clone(b.env), "CLOCK_SKEW="+b.skew.String())
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		runtime.LockOSThread() // to Linux the parent is the thread
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // ProcessState has the outcome
		}
	}()
	check.OK(b.t, <-started)
	b.process, b.exited = cmd, exited
}

// start launches brokers together, and waits until they are ready.
func start(brokers ...*broker) {
	for _, b := range brokers {
		b.launch()
	}
	for _, b := range brokers {
		await(b.t, b.name+" is ready", func(ctx context.Context) error {
			b.checkRunning()
			return b.api.Ready(ctx)
		})
		b.inService.Store(true)
	}
}

func (b *broker) checkRunning() {
	select {
	case <-b.exited:
		b.t.Fatalf("%s has ended by itself: %v", b, b.process.ProcessState)
	default:
	}
}

func (b *broker) signal(s syscall.Signal) {
	b.checkRunning()
	check.OK(b.t, b.process.Process.Signal(s))
}

// end signals the brokers together, and returns how each has ended.
func end(s syscall.Signal, brokers ...*broker) (statuses []syscall.WaitStatus) {
	for _, b := range brokers {
		b.inService.Store(false)
		b.signal(s)
	}
	for _, b := range brokers {
		select {
		case <-b.exited:
		case <-time.After(patience):
			b.t.Fatalf("%s is still running %v after the signal %v", b, patience, s)
		}
		statuses, b.process = append(statuses, b.process.ProcessState.Sys().(syscall.WaitStatus)), nil
	}
	return statuses
}

func kill(brokers ...*broker) {
	for i, status := range end(syscall.SIGKILL, brokers...) {
		check.Equal(brokers[i].t, "the signal that ended "+brokers[i].name, status.Signal(), syscall.SIGKILL)
	}
}

func stop(brokers ...*broker) {
	for i, status := range end(syscall.SIGTERM, brokers...) {
		check.Equal(brokers[i].t, "the exit status of "+brokers[i].name, status.ExitStatus(), 0)
	}
}

func (b *broker) log() []byte { return check.Must(os.ReadFile(b.logPath)) }

// cleanUp ends the process and looks through what it logged.
func (b *broker) cleanUp() {
	const shownBytes = 2 << 10
	if b.process != nil {
		_ = b.process.Process.Kill() // it may have ended
		<-b.exited
	}
	log, _ := os.ReadFile(b.logPath) // it may never have started
	log, _, _ = bytes.Cut(log, []byte("SIGQUIT: quit"))
	if line := alarming.Find(log); line != nil {
		b.t.Errorf("%s logged: %s", b, line)
	}
	if b.t.Failed() {
		b.t.Logf("the log of %s ends:\n%s", b, log[max(0, len(log)-shownBytes):])
	}
}

// sees returns an error unless the broker has another in a state.
func (b *broker) sees(ctx context.Context, other *broker, state string) error {
	view, err := b.api.Cluster(ctx)
	if err != nil {
		return err
	}
	for _, m := range slices.Concat(view.Brokers, view.Away) {
		if m.Kafka == other.kafka && m.State == state {
			return nil
		}
	}
	return fmt.Errorf("%s does not see %s as %s: %+v", b, other, state, view)
}
