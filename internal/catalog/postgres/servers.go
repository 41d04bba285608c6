package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/penstock-io/penstock/internal/codec"
)

// defaultConnectTimeout is how long each host gets to answer, unless the URL has connect_timeout.
const defaultConnectTimeout = 2 * time.Second

// errBadURL quotes nothing: in a malformed URL, any part may be the password.
var errBadURL = errors.New("the catalog's URL is not valid; write it as " +
	"postgres://USER:PASSWORD@HOST:PORT,HOST:PORT/DATABASE?sslmode=MODE, " +
	"and percent-encode any of @ / ? # & % in a name or password")

// servers are the hosts of one URL, of which one at a time accepts writes.
type servers struct {
	configs []*pgx.ConnConfig
	// primary indexes the one that last did. It is tried first, so that a dead host delays only one connection.
	primary atomic.Int32
}

func parseURL(url string) (*servers, error) {
	scheme, rest, _ := strings.Cut(url, "://")
	credentials := rest[:max(0, strings.LastIndex(rest, "@"))]
	if scheme != "postgres" && scheme != "postgresql" || strings.ContainsAny(credentials, "@/?") {
		return nil, errBadURL
	}
	config, err := pgx.ParseConfig(url)
	if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("read a file that the catalog's URL names: %w", unreadable)
	} else if err != nil {
		return nil, errBadURL
	}
	config.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = defaultConnectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "penstock"
	}
	return &servers{configs: splitHosts(config)}, nil
}

// splitHosts makes a config for each host. One host may have two fallbacks: with TLS and without.
func splitHosts(config *pgx.ConnConfig) []*pgx.ConnConfig {
	last := config.Copy()
	last.Fallbacks = nil
	configs := []*pgx.ConnConfig{last}
	for _, f := range config.Fallbacks {
		if f.Host == last.Host && f.Port == last.Port {
			last.Fallbacks = append(last.Fallbacks, f)
			continue
		}
		last = config.Copy()
		last.Host, last.Port, last.TLSConfig, last.Fallbacks = f.Host, f.Port, f.TLSConfig, nil
		configs = append(configs, last)
	}
	return configs
}

func hostPort(config *pgx.ConnConfig) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

func (s *servers) String() string {
	hosts := make([]string, len(s.configs))
	for i, config := range s.configs {
		hosts[i] = hostPort(config)
	}
	return "postgres://" + strings.Join(hosts, ",") + "/" + s.configs[0].Database
}

// onPrimary reports whether a session's host is still the one that new sessions get.
func (s *servers) onPrimary(opened *session) bool {
	return opened.host == hostPort(s.configs[s.primary.Load()])
}

// connect returns a session on the first host that accepts writes and passes
// the steps. A deposed primary that waits for its lost standby passes none.
func (s *servers) connect(ctx context.Context, steps ...setupStep) (*session, error) {
	var failures []error
	first := int(s.primary.Load())
	for tried := range s.configs {
		i := (first + tried) % len(s.configs)
		opened, err := openSession(ctx, s.configs[i], steps)
		if err == nil {
			s.primary.CompareAndSwap(int32(first), int32(i))
			return opened, nil
		}
		if errors.Is(err, codec.ErrFormatTooNew) {
			return nil, err
		}
		failures = append(failures, err)
	}
	return nil, unavailable(errors.Join(failures...))
}
