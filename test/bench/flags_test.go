package bench

import (
	"flag"
	"time"
)

var (
	runFor    = flag.Duration("for", 5*time.Second, "how long each run writes")
	rounds    = flag.Int("rounds", 3, "how many runs a median is taken of")
	gigabytes = flag.Float64("gigabytes", 20, "how much is written before a restart is timed")
)
