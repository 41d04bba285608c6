package cluster

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/s3"
	"github.com/penstock-io/penstock/internal/store/s3/s3test"
)

const (
	// patience is there to end a broken test, not to measure a working one.
	patience = time.Minute
	// drives make a set that can be written without one of them, and read without two.
	drives = 4
)

// await waits until try returns nil.
func await(t *testing.T, what string, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		if !pause(ctx, 50*time.Millisecond) {
			t.Fatalf("still not true after %v: %s: %v", patience, what, err)
		}
	}
}

// unless is for a condition that has no error of its own.
func unless(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

// pause reports whether ctx outlasted a time.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// site is a catalog, a store, and brokers that reach them through proxies of their own.
type site struct {
	t         *testing.T
	artifacts string
	brokers   []*broker

	database string
	postgres []*pgtest.Server // as in the brokers' URL
	primary  int

	minio    *s3test.Server // nil for a directory
	storeURL string
	store    store.Store // behind the brokers' backs
}

func newSite(t *testing.T, onS3, withStandby bool) *site {
	s := &site{t: t, artifacts: t.ArtifactDir(), postgres: []*pgtest.Server{pgtest.Start(t)}}
	s.database = s.postgres[0].NewDatabase(t)
	if withStandby {
		s.postgres = append(s.postgres, s.postgres[0].StartStandby(t))
	}
	var err error
	if onS3 {
		s.minio = s3test.Start(t, drives)
		s.storeURL = s.minio.NewBucket(t) + "/penstock"
		s.store, err = s3.Open(t.Context(), s.storeURL, s.minio.Options())
	} else {
		s.storeURL = t.TempDir()
		s.store, err = dir.Open(s.storeURL)
	}
	check.OK(t, err)
	_, err = program()
	check.OK(t, err)
	return s
}

// addBroker prepares a broker, and does not start it.
func (s *site) addBroker(args ...string) *broker {
	b := &broker{t: s.t, name: fmt.Sprint("broker-", len(s.brokers)), kafka: freeAddr(), http: freeAddr()}
	b.api, b.logPath = check.Must(client.New(b.http, login.Login{})), filepath.Join(s.artifacts, b.name+".log")
	var hosts []string
	for i, server := range s.postgres {
		b.toCatalog = append(b.toCatalog, startProxy(s.t, server.Addr(), followPostgres))
		hosts = append(hosts, b.toCatalog[i].addr)
	}
	if s.minio != nil {
		b.toStore = []*proxy{startProxy(s.t, s.minio.Addr(), followHTTP)}
		b.env = append(s.minio.Env(), "AWS_ENDPOINT_URL_S3=http://"+b.toStore[0].addr)
	}
	b.env = append(b.env, "HOME="+s.t.TempDir())
	b.args = append([]string{
		"--catalog", pgtest.WithHosts(s.database, hosts...), "--store", s.storeURL,
		"--flush-interval", "200ms", // MinIO's work for each object would take most of two cores
		"--memory", "32MB", "--reserve", "16MB", "--group-initial-delay", "0s", "--auto-create-topics=false",
	}, args...)
	s.t.Cleanup(b.cleanUp)
	s.brokers = append(s.brokers, b)
	return b
}

func (s *site) others(than *broker) []*broker {
	return slices.DeleteFunc(slices.Clone(s.brokers), func(b *broker) bool { return b == than })
}

// awaitSeen waits until the other brokers have one in a state.
func (s *site) awaitSeen(b *broker, state cluster.State) {
	s.t.Helper()
	for _, other := range s.others(b) {
		await(s.t, "the brokers agree", func(ctx context.Context) error { return other.sees(ctx, b, string(state)) })
	}
}

func (s *site) awaitAllLive() {
	s.t.Helper()
	for _, b := range s.brokers {
		b.checkRunning()
		s.awaitSeen(b, cluster.Live)
	}
}

// dumpIfFailed has the brokers log their goroutines, while their clients are still waiting.
func (s *site) dumpIfFailed() {
	if !s.t.Failed() {
		return
	}
	for _, b := range s.brokers {
		if b.process != nil {
			_ = b.process.Process.Signal(syscall.SIGQUIT) // it may have ended
		}
	}
	time.Sleep(time.Second)
}

// newClient returns a client that knows every broker, with franz-go's defaults but for the options.
func (s *site) newClient(options ...kgo.Opt) *kgo.Client {
	var seeds []string
	for _, b := range s.brokers {
		seeds = append(seeds, b.kafka)
	}
	c, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(seeds...)}, options...)...)
	check.OK(s.t, err)
	s.t.Cleanup(c.Close)
	return c
}

// createTopic creates one with a table, and returns its id.
func (s *site) createTopic(name string) kadm.TopicID {
	configs := map[string]*string{"table.format": new("json")}
	created, err := kadm.NewClient(s.newClient()).CreateTopic(s.t.Context(), partitions, -1, configs, name)
	check.OK(s.t, errors.Join(err, created.Err))
	return created.ID
}

// list returns the names of the files in one of the store's folders.
func (s *site) list(folder string) (names []string) {
	for file, err := range s.store.List(s.t.Context(), folder) {
		check.OK(s.t, err)
		names = append(names, file.Name)
	}
	return names
}
