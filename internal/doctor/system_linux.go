package doctor

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/server"
)

func (r Report) checkFileSystem(path string) {
	var found unix.Statfs_t
	if unix.Statfs(path, &found) != nil {
		return // using it fails next
	}
	switch uint32(found.Type) {
	case unix.TMPFS_MAGIC, unix.RAMFS_MAGIC:
		r.judge(Warn, "store file system", "put the store on a disk", "it is in memory, so a restart of the machine loses everything")
	case unix.OVERLAYFS_SUPER_MAGIC:
		r.judge(Warn, "store file system", "mount a volume there", "it is a container's own, which goes with the container")
	}
}

func (r Report) checkClock() {
	const advice = "run NTP, such as chrony; retention, jobs' windows and logins' expiry go by the clock"
	var state unix.Timex
	if _, err := unix.Adjtimex(&state); err != nil {
		r.judge(Warn, "clock", advice, "the kernel does not say whether it is synchronised: %v", err)
	} else if state.Status&unix.STA_UNSYNC != 0 {
		r.judge(Warn, "clock", advice, "nothing keeps it synchronised")
	} else {
		r.judge(Pass, "clock", "", "it is synchronised, to about %d µs", state.Esterror)
	}
}

func (r Report) checkMemory(c server.Config) {
	var machine unix.Sysinfo_t
	if unix.Sysinfo(&machine) != nil {
		return
	}
	has := int64(machine.Totalram) * int64(machine.Unit)
	limit, _ := os.ReadFile("/sys/fs/cgroup/memory.max") // outside a container there is none
	if bytes, err := strconv.ParseInt(strings.TrimSpace(string(limit)), 10, 64); err == nil {
		has = min(has, bytes)
	}
	needs := 2*c.MemoryBytes + query.MaxRunning*c.QueryMemoryBytes
	r.judge(verdictOf(has < needs, has < 2*c.MemoryBytes), "memory", "add memory, or lower --query-memory or --memory",
		"there is %s, and with every query at its limit the broker takes about %s", render.Bytes(has), render.Bytes(needs))
}
