// The cluster tests lay this file over cmd/penstock, so that a broker's wall
// clock can be wrong by $CLOCK_SKEW. Go reads the time from the vDSO, past any
// preloaded library, so this replaces the runtime's pointer to that function.
// Patching package time would do the same, but recompile every dependency.

package main

/*
#include <stdint.h>
#include <time.h>

static time_t skew_seconds;

static int skewed_gettime(clockid_t clock, struct timespec *now) {
	int failed = clock_gettime(clock, now);
	if (clock == CLOCK_REALTIME) now->tv_sec += skew_seconds;
	return failed;
}

static uintptr_t skew_by(time_t seconds) {
	skew_seconds = seconds;
	return (uintptr_t)skewed_gettime;
}
*/
import "C"

import (
	"os"
	"time"
	_ "unsafe" // for go:linkname
)

//go:linkname gettime runtime.vdsoClockgettimeSym
var gettime uintptr

func init() {
	if skew, _ := time.ParseDuration(os.Getenv("CLOCK_SKEW")); skew != 0 {
		gettime = uintptr(C.skew_by(C.time_t(skew / time.Second)))
	}
}
