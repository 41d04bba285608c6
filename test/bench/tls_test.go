package bench

import (
	"testing"

	"github.com/penstock-io/penstock/internal/auth/certs/certstest"
	"github.com/penstock-io/penstock/internal/bench"
)

// BenchmarkTLS compares a broker that serves TLS with one that does not.
func BenchmarkTLS(b *testing.B) {
	site := certstest.New(b)
	plain, secured := startBroker(b, nil).process, startBroker(b, nil, "--tls-cert", site.Files.Cert, "--tls-key", site.Files.Key).process
	inRounds(b, func(f figures) {
		without, with := run(b, workload(), plain), run(b, workload(func(c *bench.Config) { c.Login.TLS = site.TLS() }), secured)
		f.addRun("plain", without)
		f.addRun("tls", with)
		f.add("tls/plain", with.mbPerSecond/without.mbPerSecond)
	})
}
