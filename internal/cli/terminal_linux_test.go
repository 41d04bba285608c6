package cli

import (
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/sys/unix"
)

func init() { scriptCommands["terminal"] = startOnTerminal }

func startOnTerminal(ts *testscript.TestScript, _ bool, args []string) {
	user, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	ts.Check(err)
	ts.Defer(func() { user.Close() })
	fd := int(user.Fd())
	ts.Check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	ts.Check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 120}))
	number, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	ts.Check(err)
	terminal, err := os.OpenFile("/dev/pts/"+strconv.Itoa(int(number)), os.O_RDWR|syscall.O_NOCTTY, 0)
	ts.Check(err)
	defer terminal.Close()

	p := newProcess(ts, args[1:])
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr, p.input = terminal, terminal, terminal, user
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	p.run(ts, args[0])
	go func() { _, _ = io.Copy(p, user) }() // ends when the process closes the terminal
}
