package cluster

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/errgroup"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/iceberg/icebergtest"
)

// request returns the body of an answer that has a status.
func (b *broker) request(ctx context.Context, status int, method, path, body string) ([]byte, error) {
	resp, err := http.DefaultClient.Do(check.Must(http.NewRequestWithContext(ctx, method, "http://"+b.http+path, strings.NewReader(body))))
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return answer, cmp.Or(err, unless(resp.StatusCode == status, "%s %s: %s: %s", method, path, resp.Status, answer))
}

// publishing is a table that is loaded through the Iceberg catalog as it grows.
type publishing struct {
	*site
	acknowledged atomic.Int64
}

func (p *publishing) produce(through *kgo.Client) error {
	const count = 20
	var records []*kgo.Record
	for n := range count {
		records = append(records, &kgo.Record{Topic: topicName, Key: fmt.Append(nil, n), Value: fmt.Appendf(nil, `{"n":%d}`, n)})
	}
	err := through.ProduceSync(p.t.Context(), records...).FirstErr()
	if err == nil {
		p.acknowledged.Add(count)
	}
	return err
}

func (p *publishing) fetch(url string) ([]byte, error) {
	file, err := p.store.Open(p.t.Context(), strings.TrimPrefix(strings.TrimPrefix(url, "file://"), p.storeURL+"/"), 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// load returns an error if the table cannot be loaded, and fails the test if it doubles or lacks a row.
func (p *publishing) load(b *broker) error {
	before := p.acknowledged.Load()
	answer, err := b.request(p.t.Context(), http.StatusOK, http.MethodGet, "/iceberg/v1/namespaces/tables/tables/"+topicName, "")
	if err != nil {
		return err
	}
	table, err := icebergtest.Read(p.t.Context(), answer, p.fetch)
	if err != nil {
		p.t.Errorf("a snapshot from %s cannot be read: %v", b, err)
		return err
	}
	seen, counts := map[icebergtest.Row]bool{}, map[int32]int64{}
	for _, row := range table.Rows {
		seen[row] = true
		counts[row.Partition]++
	}
	hasGap := slices.ContainsFunc(table.Rows, func(row icebergtest.Row) bool { return row.Offset >= counts[row.Partition] })
	if len(seen) != len(table.Rows) || int64(len(seen)) < before || hasGap {
		p.t.Errorf("a snapshot from %s has %d rows of %d messages, with %d acknowledged; a gap: %v", b, len(table.Rows), len(seen), before, hasGap)
	}
	return nil
}

func TestPublishingNeverDoublesOrDropsARow(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"s3", "directory"} {
		t.Run(name, func(t *testing.T) {
			p := &publishing{site: newSite(t, name == "s3", false)}
			steady, victim := p.addBroker("--flush-interval", "20ms"), p.addBroker("--flush-interval", "20ms")
			start(steady, victim)
			p.createTopic(topicName)
			producer := p.newClient(kgo.MetadataMinAge(50 * time.Millisecond))

			var racing errgroup.Group
			for _, b := range []*broker{steady, victim, steady, victim} {
				racing.Go(func() (err error) {
					for round := 0; err == nil && round < 3; round++ {
						err = cmp.Or(p.produce(producer), p.load(b))
					}
					return err
				})
			}
			check.OK(t, racing.Wait())

			for interrupted, tries := false, 0; !interrupted; tries++ {
				check.Equal(t, "a kill has come in the middle of publishing", tries < 10, true)
				check.OK(t, p.produce(producer))
				written, loaded := len(p.list("manifests")), make(chan error, 1)
				go func() { loaded <- p.load(victim) }()
				for len(p.list("manifests")) <= written && len(loaded) == 0 {
					runtime.Gosched()
				}
				kill(victim)
				interrupted = <-loaded != nil
				check.OK(t, p.load(steady))
				start(victim)
				check.OK(t, p.load(victim))
			}
		})
	}
}
