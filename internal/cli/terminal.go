package cli

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

const (
	progressInterval = 500 * time.Millisecond
	clearLine        = "\r\x1b[K"
)

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// showProgress keeps a status line on a terminal until stop, which erases it.
// Work that ends quickly shows nothing.
func (a *app) showProgress(status func() string) (stop func()) {
	if !isTerminal(a.stderr) {
		return func() {}
	}
	var drawing sync.WaitGroup
	done := make(chan struct{})
	drawing.Go(func() {
		for drawn := false; ; drawn = true {
			select {
			case <-time.After(progressInterval):
				_, _ = fmt.Fprint(a.stderr, clearLine, status())
			case <-done:
				if drawn {
					_, _ = fmt.Fprint(a.stderr, clearLine)
				}
				return
			}
		}
	})
	return sync.OnceFunc(func() {
		close(done)
		drawing.Wait()
	})
}

func yesFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().BoolP("yes", "y", false, "do not ask first")
}

// confirm asks whether to go ahead, and fails unless the answer is yes.
func (a *app) confirm() error {
	if !isTerminal(a.stdin) {
		return errors.New("nothing was deleted: there is no terminal to ask on, so add --yes")
	}
	_, _ = fmt.Fprint(a.stderr, "Go ahead? [y/N] ")
	answer, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is a no
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return errors.New("nothing was deleted")
	}
	return nil
}
