package duck

import (
	"os"
	"strconv"
	"syscall"
	"testing"
)

func TestOnlyDuckDBsThreadsAreLowered(t *testing.T) {
	nice := func(thread int) int {
		priority, err := syscall.Getpriority(syscall.PRIO_PROCESS, thread)
		if err != nil {
			return 0 // the thread has ended
		}
		return 20 - priority
	}
	if nice(os.Getpid()) >= niceness {
		t.Skip("the tests already run at a low priority")
	}
	expect(t, open(t.Context(), t, testLimits), "SELECT 1", "1")
	tasks, err := os.ReadDir("/proc/self/task")
	if err != nil {
		t.Fatal(err)
	}
	lowered := 0
	for _, task := range tasks {
		if id, _ := strconv.Atoi(task.Name()); nice(id) == niceness {
			lowered++
		}
	}
	if lowered < testLimits.Threads || nice(os.Getpid()) == niceness || nice(syscall.Gettid()) == niceness {
		t.Errorf("%d of %d threads are lowered; want DuckDB's %d", lowered, len(tasks), testLimits.Threads)
	}
}
