package s3test

import (
	"os/exec"
	"runtime"
)

// startTied starts a process that will not outlive this one, where the system can see to that.
func startTied(cmd *exec.Cmd) (exited <-chan struct{}, _ error) {
	dieWithParent(cmd)
	started, done := make(chan error), make(chan struct{})
	go func() {
		defer close(done)
		// To Linux the parent is the thread, so it must last as long as the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		if started <- err; err == nil {
			_ = cmd.Wait()
		}
	}()
	return done, <-started
}
