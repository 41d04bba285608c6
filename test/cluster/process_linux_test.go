package cluster

import "syscall"

// canSkewClocks says that testdata/clock_linux.go is part of the brokers' program.
const canSkewClocks = true

func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
