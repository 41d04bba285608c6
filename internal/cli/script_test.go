package cli

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// patience is there to end a broken script, not to measure a working one.
const patience = time.Minute

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"penstock": func() { os.Exit(Main()) }})
}

// TestScripts runs testdata/*.txtar. Besides testscript's own commands, they have:
//
//	start NAME ARG...     run penstock ARG... in the background
//	terminal NAME ARG...  the same, on a terminal (Linux only)
//	type NAME LINE        give it a line of input, in which ^P is Ctrl-P
//	await NAME REGEXP     wait for a match in what it has printed since the last one
//	finish NAME [SIGNAL]  wait for its end, which with ! is a failure; all it printed becomes stdout
//	serve FLAG...         start "server", and point $PENSTOCK_SERVER, $HTTP and $KAFKA at it
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                "testdata",
		RequireUniqueNames: true,
		Setup: func(env *testscript.Env) error {
			env.Values[processesKey{}] = map[string]*process{}
			env.Vars = append(env.Vars, serverEnvironment...)
			return nil
		},
		Condition: func(string) (bool, error) { return os.Geteuid() == 0, nil }, // [root] is the only one of our own
		Cmds:      scriptCommands,
	})
}

var serverEnvironment = []string{
	"PENSTOCK_KAFKA=127.0.0.1:0", "PENSTOCK_HTTP=127.0.0.1:0", "PENSTOCK_FLIGHT=127.0.0.1:0", "PENSTOCK_PG=127.0.0.1:0",
	"PENSTOCK_GROUP_INITIAL_DELAY=0s", "PENSTOCK_RESERVE=1MB",
}

type processesKey struct{}

func processes(ts *testscript.TestScript) map[string]*process {
	return ts.Value(processesKey{}).(map[string]*process)
}

// A process is a penstock command in the background.
type process struct {
	cmd     *exec.Cmd
	input   io.Writer
	matched int // how much of the output earlier matches have used up
	exited  chan struct{}
	wrote   chan struct{}

	mu     sync.Mutex
	output bytes.Buffer
}

func (p *process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case p.wrote <- struct{}{}:
	default:
	}
	return p.output.Write(b)
}

func (p *process) text() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// match waits for the output to match, and returns the submatches.
func (p *process) match(ts *testscript.TestScript, pattern string) []string {
	re, timeout := regexp.MustCompile("(?m)"+pattern), time.After(patience)
	for over := false; ; {
		if text := p.text()[p.matched:]; re.MatchString(text) {
			p.matched += re.FindStringIndex(text)[1]
			return re.FindStringSubmatch(text)
		} else if over {
			ts.Fatalf("no match for %q in:\n%s", pattern, p.text())
		}
		select {
		case <-p.wrote:
		case <-p.exited:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// newProcess prepares a command with the script's folder and settings.
func newProcess(ts *testscript.TestScript, args []string) *process {
	p := &process{cmd: exec.Command("penstock", args...), exited: make(chan struct{}), wrote: make(chan struct{}, 1)}
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr = ts.MkAbs("."), p, p
	p.cmd.Env = append([]string{"TERM=xterm", "HOME=" + ts.MkAbs(".")}, serverEnvironment...)
	for _, variable := range []string{"PENSTOCK_SERVER", "PENSTOCK_DEFAULT_PARTITIONS"} { // those that scripts change
		p.cmd.Env = append(p.cmd.Env, variable+"="+ts.Getenv(variable))
	}
	return p
}

// run starts the process, which ends with the script at the latest.
func (p *process) run(ts *testscript.TestScript, name string) {
	ts.Check(p.cmd.Start())
	processes(ts)[name] = p
	go func() {
		defer close(p.exited)
		_ = p.cmd.Wait() // finish reads the exit status
	}()
	ts.Defer(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.exited
	})
}

var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	"start":  start,
	"finish": finish,
	"await":  func(ts *testscript.TestScript, _ bool, args []string) { processes(ts)[args[0]].match(ts, args[1]) },
	"type": func(ts *testscript.TestScript, _ bool, args []string) {
		_, err := io.WriteString(processes(ts)[args[0]].input, strings.ReplaceAll(args[1], "^P", "\x10")+"\n")
		ts.Check(err)
	},
	"serve": func(ts *testscript.TestScript, _ bool, flags []string) {
		start(ts, false, append([]string{"server", "serve"}, flags...))
		addresses := processes(ts)["server"].match(ts, `Kafka  (\S+)\n  HTTP   (https?://(\S+))\n`)
		ts.Setenv("KAFKA", addresses[1])
		ts.Setenv("PENSTOCK_SERVER", addresses[2])
		ts.Setenv("HTTP", addresses[3])
	},
}

func start(ts *testscript.TestScript, _ bool, args []string) {
	p := newProcess(ts, args[1:])
	input, err := p.cmd.StdinPipe()
	ts.Check(err)
	p.input = input
	p.run(ts, args[0])
}

func finish(ts *testscript.TestScript, mustFail bool, args []string) {
	p := processes(ts)[args[0]]
	if len(args) > 1 {
		signals := map[string]os.Signal{"INT": syscall.SIGINT, "TERM": syscall.SIGTERM, "KILL": syscall.SIGKILL}
		ts.Check(p.cmd.Process.Signal(signals[args[1]]))
	}
	select {
	case <-p.exited:
	case <-time.After(patience):
		ts.Fatalf("%s is still running:\n%s", args[0], p.text())
	}
	_, _ = io.WriteString(ts.Stdout(), p.text())
	if p.cmd.ProcessState.Success() == mustFail {
		ts.Fatalf("%s ended with %v", args[0], p.cmd.ProcessState)
	}
}
