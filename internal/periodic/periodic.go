// Package periodic runs background jobs.
package periodic

import (
	"context"
	"log/slog"
	"time"
)

// repeatFailureAfter is how often a job that keeps failing is reported.
const repeatFailureAfter = time.Minute

// Run calls job after each interval until ctx ends. A failure is logged as
// "cannot " + what, and the job is tried again at the next interval.
func Run(ctx context.Context, interval time.Duration, logger *slog.Logger, what string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	var reported time.Time
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if err := job(ctx); err != nil && ctx.Err() == nil && time.Since(reported) > repeatFailureAfter {
			logger.Error("cannot "+what, "error", err)
			reported = time.Now()
		}
	}
}
