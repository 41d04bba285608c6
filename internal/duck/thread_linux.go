package duck

import "syscall"

// niceness gives a query about a tenth of a contended core. Any less, and a
// thread that is descheduled inside a Go callback holds up the garbage collector.
const niceness = 10

func onMainThread() bool { return syscall.Gettid() == syscall.Getpid() }

// lowerPriority affects only the calling thread. It fails only if the process
// already runs at a lower priority or a sandbox forbids it; neither stops a query.
func lowerPriority() { _ = syscall.Setpriority(syscall.PRIO_PROCESS, syscall.Gettid(), niceness) }
