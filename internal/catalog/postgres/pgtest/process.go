package pgtest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/testtool"
)

// programs is an installation of PostgreSQL, and who runs it.
type programs struct {
	dir  string
	user *syscall.Credential // nil for the test's own
}

// findPrograms looks where Debian installs them, and then on the path.
func findPrograms(t testing.TB) programs {
	t.Helper()
	initdb := "initdb"
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/initdb"); len(found) > 0 {
		initdb = found[len(found)-1]
	}
	initdb, err := filepath.EvalSymlinks(testtool.Require(t, initdb))
	check.OK(t, err)
	p := programs{dir: filepath.Dir(initdb)}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root
		nobody, err := user.Lookup("nobody")
		check.OK(t, err)
		p.user = &syscall.Credential{Uid: uint32(check.Must(strconv.Atoi(nobody.Uid))), Gid: uint32(check.Must(strconv.Atoi(nobody.Gid)))}
	}
	return p
}

func (p programs) own(dir string) error {
	if p.user == nil {
		return nil
	}
	return os.Chown(dir, int(p.user.Uid), int(p.user.Gid))
}

func (p programs) command(dir, name string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(p.dir, name), args...)
	cmd.Dir, cmd.Env = dir, []string{"LC_ALL=C", "TZ=UTC", "HOME=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: p.user}
	return cmd
}

func (p programs) run(dir, name string, args ...string) error {
	if output, err := p.command(dir, name, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

type process struct {
	*os.Process
	exited chan struct{}
}

// spawn starts a program that ends if the test's process does.
func spawn(cmd *exec.Cmd) (*process, error) {
	dieWithParent(cmd.SysProcAttr)
	started, exited := make(chan error), make(chan struct{})
	go func() {
		defer close(exited)
		// The parent that Linux watches is the thread, so it must outlive the program.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait() // the server's log says how it ended
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return &process{cmd.Process, exited}, nil
}

// start tries a few times, since a passing connection may be using the port.
func (s *Server) start() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	logFile, err := os.OpenFile(filepath.Join(s.dir, "log"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o644)
	if err != nil {
		return err
	}
	defer logFile.Close()
	for range 5 {
		cmd := s.programs.command(s.dir, "postgres", "-D", s.dataDir())
		cmd.Stdout, cmd.Stderr = logFile, logFile
		if s.running, err = spawn(cmd); err != nil || s.awaitReady() {
			return err
		}
		s.running.end(syscall.SIGQUIT)
		s.running = nil
		time.Sleep(200 * time.Millisecond)
	}
	output, _ := os.ReadFile(logFile.Name())
	return fmt.Errorf("postgres did not start:\n%s", output)
}

// awaitReady reads the server's status where pg_ctl does.
func (s *Server) awaitReady() bool {
	const pidLine, statusLine = 0, 7
	for deadline := time.Now().Add(adminTimeout); time.Now().Before(deadline); {
		text, _ := os.ReadFile(filepath.Join(s.dataDir(), "postmaster.pid"))
		lines := strings.Split(string(text), "\n")
		if len(lines) > statusLine && lines[pidLine] == strconv.Itoa(s.running.Pid) && strings.TrimSpace(lines[statusLine]) == "ready" {
			return true
		}
		select {
		case <-s.running.exited:
			return false
		case <-time.After(5 * time.Millisecond):
		}
	}
	return false
}

func (s *Server) stop(mode syscall.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.end(mode)
		s.running = nil
	}
}

func (p *process) end(mode syscall.Signal) {
	_ = p.Signal(mode) // fails only if it has already ended
	<-p.exited
}
