package cluster

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/wire"
)

// receiver is a trigger's function, which fails its test if a partition's offsets leap ahead.
type receiver struct {
	t *testing.T

	mu   sync.Mutex
	next map[string]int64 // by trigger and partition
}

func (r *receiver) ServeHTTP(_ http.ResponseWriter, req *http.Request) {
	var e struct {
		Partition string
		Offset    int64 `json:",string"`
	}
	if json.NewDecoder(req.Body).Decode(&e) != nil {
		return // its sender was killed
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := fmt.Sprint(req.URL.Path, e.Partition)
	if e.Offset > r.next[key] {
		r.t.Errorf("%s skipped from offset %d to %d", key, r.next[key], e.Offset)
	}
	r.next[key] = max(r.next[key], e.Offset+1)
}

func (r *receiver) count() (total int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, next := range r.next {
		total += next
	}
	return total
}

func TestEventsOutliveABroker(t *testing.T) {
	t.Parallel()
	// With this many, the broker that is killed is all but sure to have some of each.
	const triggers, jobs, windows = 4, 12, 12
	function := &receiver{t: t, next: map[string]int64{}}
	target := httptest.NewServer(function)
	defer target.Close()
	s, ctx := newSite(t, false, false), t.Context()
	for range 3 {
		s.addBroker("--trigger-allow", target.URL)
	}
	start(s.brokers...)
	s.awaitAllLive()
	s.createTopic(topicName)
	victim, survivors, api := s.brokers[0], s.brokers[1:], s.brokers[1].api
	for n := range triggers {
		check.Must(api.CreateTrigger(ctx, wire.TriggerSpec{Name: fmt.Sprint("t", n), Topic: topicName, URL: fmt.Sprint(target.URL, "/", n, "/")}))
	}
	from := time.Now().Truncate(time.Second).Add(-windows / 2 * time.Second)
	for n := range jobs {
		check.OK(t, api.CreateJob(ctx, wire.JobSpec{
			Name: fmt.Sprint("j", n), Topic: "fired", Window: "1s", From: from, Until: from.Add(windows * time.Second),
			SQL: fmt.Sprintf("SELECT %d AS job, $window_end AS ended, range::TEXT AS _key FROM range(2)", n),
		}))
	}

	var sent int64
	for killAt, until := time.Now().Add(2*time.Second), from.Add(windows*time.Second); time.Now().Before(until) || victim.process != nil; sent++ {
		_, err := survivors[sent%2].request(ctx, http.StatusCreated, http.MethodPost, "/"+topicName+"/messages", fmt.Sprintf(`{"n":%d}`, sent))
		check.OK(t, err)
		if pause(ctx, 10*time.Millisecond); victim.process != nil && time.Now().After(killAt) {
			kill(victim)
		}
	}

	await(t, "the triggers and the jobs catch up", func(ctx context.Context) error {
		all, err := api.Jobs(ctx)
		finished := !slices.ContainsFunc(all, func(j wire.Job) bool { return j.State != "finished" })
		return cmp.Or(err, unless(finished && function.count() == triggers*sent, "%d of %d events, and %+v", function.count(), triggers*sent, all))
	})
	var answer strings.Builder
	check.OK(t, api.QueryCSV(ctx, "SELECT count(*), count(DISTINCT (job, ended, _key)), (SELECT count(DISTINCT n) FROM events) FROM fired", &answer))
	check.Has(t, answer.String(), fmt.Sprintf("\n%d,%[1]d,%d\n", 2*jobs*windows, sent))
}
