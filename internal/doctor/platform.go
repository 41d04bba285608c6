package doctor

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"log/slog"
	"net"
	"slices"
	"syscall"
	"time"

	"github.com/penstock-io/penstock/internal/auth/certs"
	"github.com/penstock-io/penstock/internal/server"
)

const (
	fewFiles, tooFewFiles = 16384, 1024
	expiryNotice          = 30 * 24 * time.Hour
	lookUpTimeout         = 5 * time.Second
)

// Platform checks this machine for a broker with some settings. It removes all that it writes.
func Platform(ctx context.Context, c server.Config, r Report) {
	ports, err := c.Ports()
	if err != nil {
		ports = nil
	} else {
		err = checkStart(ctx, c)
	}
	if !r.fails("settings", err, "correct that; the broker would not start") {
		r.judge(Pass, "settings", "", "they are valid, and suit what is stored")
	}
	r.checkStore(ctx, c)
	r.checkCatalog(ctx, c)
	r.checkClock()
	r.checkMemory(c)
	var limit syscall.Rlimit
	if !r.fails("open files", syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit), "check the process's limits") {
		r.judge(verdictOf(limit.Cur < fewFiles, limit.Cur < tooFewFiles), "open files",
			"raise it, with LimitNOFILE in the unit or ulimit -n; each connection takes one", "the limit is %d", limit.Cur)
	}
	var names []string
	for _, p := range ports {
		socket, err := net.ListenTCP("tcp", p.At)
		if err == nil {
			defer socket.Close() // so that two ports at one address clash
		}
		if name := r.checkPort(ctx, p, err); *p.TLS && name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if c.Security.TLS.Cert != "" {
		r.checkCertificates(c.Security.TLS, names)
	}
}

// checkPort takes the outcome of listening there. It returns the host that its clients are told to use, if they are told any.
func (r Report) checkPort(ctx context.Context, p server.Port, err error) string {
	check := "--" + p.Flag
	switch {
	case err != nil:
		r.judge(verdictOf(true, !p.Spare), check, "stop what listens there, or choose another address; for a broker that is running, use --server", "%v", err)
	case p.Risk != "":
		r.judge(Warn, check, "add --tls-cert and --auth", "%s: %s", p.Addr, p.Risk)
	default:
		r.judge(Pass, check, "", "%s is free", p.Addr)
	}
	host, _, _ := net.SplitHostPort(p.Advertise)
	if host == "" {
		if p.Flag == "kafka" && !p.At.IP.IsUnspecified() {
			return p.At.IP.String()
		}
		return ""
	}
	const advice = "advertise a name by which clients reach this broker"
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	switch found, err := net.DefaultResolver.LookupIP(ctx, "ip", host); {
	case err != nil:
		r.judge(Warn, "advertised address", advice, "%s cannot be found from here: %v", host, err)
	case slices.ContainsFunc(found, net.IP.IsUnspecified):
		r.judge(Fail, "advertised address", advice, "no client can connect to %s", host)
	case found[0].IsLoopback() != p.At.IP.IsLoopback():
		r.judge(Warn, "advertised address", advice, "only one of %s and %s, where it listens, is loopback", p.Advertise, p.Addr)
	default:
		r.judge(Pass, "advertised address", "", "%s is %s", host, found[0])
	}
	return host
}

func (r Report) checkCertificates(files certs.Files, names []string) {
	const advice = "give --tls-cert a chain in PEM that is in date, --tls-key its key, and --tls-client-ca the clients' authorities"
	keeper, err := certs.Open(certs.Config{Files: files, Logger: slog.New(slog.DiscardHandler)})
	if r.fails("certificate", err, advice) {
		return
	}
	keeper.Close()
	own, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if r.fails("certificate", err, advice) {
		return
	}
	r.judgeCertificate(own.Leaf)
	for _, name := range names {
		if !r.fails("certificate", own.Leaf.VerifyHostname(name), "add that name to the certificate, or advertise one that it has") {
			r.judge(Pass, "certificate", "", "it is for %s", name)
		}
	}
}

func (r Report) judgeCertificate(c *x509.Certificate) {
	r.judge(verdictOf(time.Until(c.NotAfter) < expiryNotice, time.Now().Before(c.NotBefore)), "certificate",
		"renew it; a broker reads the new files by itself", "it is good from %s to %s", c.NotBefore.Format(time.DateOnly), c.NotAfter.Format(time.DateOnly))
}
