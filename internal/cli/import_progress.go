package cli

import (
	"fmt"
	"sync"
	"time"

	"github.com/penstock-io/penstock/internal/migrate"
	"github.com/penstock-io/penstock/internal/render"
)

// loggedProgressInterval is the time between lines of progress when there is no terminal.
const loggedProgressInterval = 10 * time.Second

// watchImport is showProgress for work that takes hours, and so is often watched in a log.
func (a *app) watchImport(status func() string) (stop func()) {
	if isTerminal(a.stderr) {
		return a.showProgress(status)
	}
	var logging sync.WaitGroup
	done := make(chan struct{})
	logging.Go(func() {
		for last := ""; ; {
			select {
			case <-time.After(loggedProgressInterval):
				if line := status(); line != last {
					a.sayf("%s", line)
					last = line
				}
			case <-done:
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		logging.Wait()
	})
}

// sayOverProgress writes a line in the place of the status line, which is then drawn below it.
func (a *app) sayOverProgress(line string) {
	if isTerminal(a.stderr) {
		line = clearLine + line
	}
	a.sayf("%s", line)
}

func copyStatus(p *migrate.Progress) string {
	return fmt.Sprintf("Copied %s (%s): %s", render.Count(p.Records.Load(), "record"), render.Bytes(p.Bytes.Load()), share(p))
}

func share(p *migrate.Progress) string {
	done, total := p.Done.Load(), p.Total.Load()
	if done >= total {
		return "nothing to go"
	}
	return fmt.Sprintf("%d%%, %s to go", int(100*float64(done)/float64(total)), render.Count(total-done, "offset"))
}
