package httpapi

import (
	"encoding/json"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/penstock-io/penstock/internal/auth/acl"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/monitor"
	"github.com/penstock-io/penstock/internal/topic"
	"github.com/penstock-io/penstock/internal/verify"
	"github.com/penstock-io/penstock/internal/wire"
)

var monitorRoutes = []route{
	{http.MethodGet, "/metrics", clusterDescribers, (*api).serveMetrics},
	{http.MethodGet, "/debug/pprof/{profile...}", administrators, profile},
	{http.MethodPost, "/v1/verify", administrators, (*api).verify},
	{http.MethodGet, "/v1/overview", anyUser, (*api).overview},
	{http.MethodGet, "/v1/groups", anyUser, (*api).listGroups},
	{http.MethodGet, "/v1/topics", anyUser, (*api).listTopics},
	{http.MethodGet, "/v1/topics/{topic}", onTopic(acl.Describe), (*api).describeTopic},
}

func (a *api) serveMetrics(w http.ResponseWriter, r *http.Request) error {
	a.Metrics.ServeHTTP(w, r)
	return nil
}

// profile leaves out the command line, which may have the catalog's password.
func profile(_ *api, w http.ResponseWriter, r *http.Request) error {
	switch r.PathValue("profile") {
	case "profile":
		pprof.Profile(w, r)
	case "trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
	return nil
}

func (a *api) mayDescribe(r *http.Request, topic string) bool {
	return a.Guard.Allows(caller(r), acl.Describe, topicResource(topic))
}

func (a *api) overview(w http.ResponseWriter, r *http.Request) error {
	survey, err := a.Monitor.Survey(r.Context())
	if err != nil {
		return err
	}
	space, _ := a.Monitor.Store.Space() // /readyz tells of a store that fails
	o := wire.Overview{Time: time.Now(), Samples: []wire.Sample{}, FreeBytes: space.FreeBytes, StoreBytes: space.TotalBytes, CatalogBehind: survey.Behind}
	for _, s := range a.Monitor.History() {
		o.Samples = append(o.Samples, wire.Sample{
			Time: s.At, InBytesPerSecond: s.InBytesPerSecond, OutBytesPerSecond: s.OutBytesPerSecond,
			MedianMs: s.Median.Seconds() * 1000, P99Ms: s.P99.Seconds() * 1000,
		})
	}
	for _, t := range a.visibleTopics(r, survey) {
		o.LogBytes += t.Bytes
	}
	for _, g := range a.visibleGroups(r, survey) {
		o.Lag += g.Lag
	}
	for _, t := range survey.Tables {
		if a.mayDescribe(r, t.Topic) {
			o.TableBytes += t.Bytes
		}
	}
	reply(w, http.StatusOK, o)
	return nil
}

func (a *api) visibleTopics(r *http.Request, survey *monitor.Survey) []wire.Topic {
	topics := []wire.Topic{}
	for _, t := range survey.Topics {
		if a.mayDescribe(r, t.Name) {
			topics = append(topics, wire.Topic{Name: t.Name, Partitions: t.Partitions, Messages: t.Messages, Bytes: t.Bytes})
		}
	}
	return topics
}

func (a *api) visibleGroups(r *http.Request, survey *monitor.Survey) []wire.Group {
	groups := []wire.Group{}
	for _, g := range survey.Groups {
		if !a.Guard.Allows(caller(r), acl.Describe, acl.Resource{Kind: acl.Group, Name: g.ID}) {
			continue
		}
		shown := wire.Group{ID: g.ID, State: string(g.State), Positions: []wire.Position{}}
		for _, p := range g.Positions {
			if a.mayDescribe(r, p.Topic) {
				shown.Lag, shown.Positions = shown.Lag+p.Lag, append(shown.Positions, wire.Position(p))
			}
		}
		groups = append(groups, shown)
	}
	return groups
}

func (a *api) listTopics(w http.ResponseWriter, r *http.Request) error {
	survey, err := a.Monitor.Survey(r.Context())
	if err == nil {
		reply(w, http.StatusOK, object{"topics": a.visibleTopics(r, survey)})
	}
	return err
}

func (a *api) listGroups(w http.ResponseWriter, r *http.Request) error {
	survey, err := a.Monitor.Survey(r.Context())
	if err == nil {
		reply(w, http.StatusOK, object{"groups": a.visibleGroups(r, survey)})
	}
	return err
}

func (a *api) describeTopic(w http.ResponseWriter, r *http.Request) error {
	t, _, err := a.findPartition(r, "")
	if err != nil {
		return err
	}
	bounds, err := log.ReadBounds(r.Context(), a.Catalog, t)
	if err != nil {
		return err
	}
	shown := wire.Topic{Name: t.Name, Partitions: t.Partitions}
	for _, b := range bounds {
		shown.Messages, shown.Bytes = shown.Messages+int64(b.End-b.Start), shown.Bytes+b.Bytes
		shown.Bounds = append(shown.Bounds, wire.Partition{Start: int64(b.Start), End: int64(b.End), Bytes: b.Bytes})
	}
	for c := range topic.Configs() {
		if value, set := t.Configs[c.Name]; (set || c.Effect != "") && a.Guard.Allows(caller(r), acl.DescribeConfigs, topicResource(t.Name)) {
			if !set {
				value = c.Default
			}
			shown.Configs = append(shown.Configs, wire.Config{Name: c.Name, Value: value, Set: set, Effect: c.Effect})
		}
	}
	reply(w, http.StatusOK, shown)
	return nil
}

// verify serves POST /v1/verify, with a line for each fault and one now and then for its progress.
func (a *api) verify(w http.ResponseWriter, r *http.Request) error {
	ctx, release := a.untilStop(r)
	defer release()
	out := newStream(ctx, w, "application/x-ndjson")
	defer out.close()
	var bytes int64
	var told time.Time
	tell := func(line wire.Verification) {
		if line.Bytes, told = bytes, time.Now(); json.NewEncoder(out).Encode(line) != nil {
			release()
		}
	}
	err := verify.Run{
		Catalog: a.Catalog, Files: a.Files, Log: a.Ingest.Log,
		Damaged: func(what string, why error) { tell(wire.Verification{What: what, Damage: why.Error()}) },
		Read: func(more int64) {
			if bytes += more; time.Since(told) > sendInterval {
				tell(wire.Verification{})
			}
		},
	}.All(ctx)
	if err != nil {
		tell(wire.Verification{Error: err.Error()})
	} else {
		tell(wire.Verification{Done: true})
	}
	return nil
}
