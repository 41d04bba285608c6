//go:build !linux

package doctor

import "github.com/penstock-io/penstock/internal/server"

func (Report) checkFileSystem(string) {}

func (r Report) checkClock() {
	r.judge(Warn, "clock", "see that NTP runs", "only on Linux is it checked")
}

func (Report) checkMemory(server.Config) {}
