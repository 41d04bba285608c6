package cli

import "runtime"

// ballastBytes makes the garbage collector run several times less often. A broker's
// live heap is only a few megabytes, since messages lie outside it, and the
// collector runs whenever that doubles. The ballast's own pages are never touched.
const ballastBytes = 32 << 20

// holdBallast keeps the ballast until release is called.
func holdBallast() (release func()) {
	ballast := make([]byte, ballastBytes)
	return func() { runtime.KeepAlive(ballast) }
}
