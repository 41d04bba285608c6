package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/client"
	"github.com/penstock-io/penstock/internal/client/login"
	"github.com/penstock-io/penstock/internal/render"
	"github.com/penstock-io/penstock/internal/wire"
)

const (
	longUpkeepLag = 5 * time.Minute
	dialTimeout   = 5 * time.Second
	// maxDamage is how many faults are reported one by one.
	maxDamage = 100
)

// Cluster checks one that is running, from where its clients are. It reports whether a broker answered.
func Cluster(ctx context.Context, api *client.Client, as login.Login, r Report) (reached bool) {
	cluster, err := api.Cluster(ctx)
	if r.fails("cluster", err, "check --server and the login; to check a machine before a broker runs, leave --server out") {
		return false
	}
	for _, b := range cluster.Away {
		r.judge(Warn, fmt.Sprint("broker ", b.ID), "start it again, or read its log; the others have its traffic", "it is %s", b.State)
	}
	peers, err := api.Peers(ctx)
	addresses, notListed := api.Brokers(ctx)
	if r.fails("cluster", cmp.Or(err, notListed), "read the broker's log") {
		return true
	}
	for _, b := range cluster.Brokers {
		if peer := peers[b.ID]; peer != nil {
			r.checkBroker(ctx, peer, b, cluster.Version)
		}
	}
	for _, address := range addresses {
		r.checkKafka(ctx, as, address, cluster.ID, Fail)
	}
	for _, b := range cluster.Brokers {
		for _, name := range slices.Sorted(maps.Keys(b.Listeners)) {
			r.checkKafka(ctx, as, b.Listeners[name], cluster.ID, Warn) // it may be meant for another network
		}
	}
	if overview, err := api.Overview(ctx); !r.fails("catalog", err, "read the broker's log") {
		r.judge(verdictOf(false, overview.CatalogBehind), "catalog", "restore the catalog's lost commits, or run `penstock cluster accept-loss`",
			"it %s", map[bool]string{false: "answers, and no broker has found it behind the store", true: "has lost commits that the store shows"}[overview.CatalogBehind])
		if overview.StoreBytes > 0 {
			r.judgeSpace(overview.FreeBytes, overview.StoreBytes, 0)
		}
	}
	r.checkTables(ctx, api)
	r.checkReactions(ctx, api)
	return true
}

func (r Report) checkBroker(ctx context.Context, peer *client.Client, b wire.Broker, version string) {
	check, lag := fmt.Sprint("broker ", b.ID), time.Duration(b.UpkeepLagMs)*time.Millisecond
	switch err := peer.Ready(ctx); {
	case r.fails(check, err, "remove that cause, which its log explains; if it did not answer, open the way to "+b.HTTP):
		return
	case b.Version != version:
		r.judge(Warn, check, "finish the upgrade", "it runs %s, and another %s", b.Version, version)
	case lag > longUpkeepLag:
		r.judge(Warn, check, "look for errors in its log, or add a broker", "its upkeep is %s behind", lag)
	default:
		r.judge(Pass, check, "", "it is ready")
	}
	before := time.Now()
	if overview, err := peer.Overview(ctx); err == nil { // the catalog's check reports a failure
		r.skew(check+"'s", overview.Time, before, time.Now())
	}
}

// checkKafka tries without TLS too if no password would be exposed, since each listener has its own setting.
func (r Report) checkKafka(ctx context.Context, as login.Login, address, clusterID string, otherwise Verdict) {
	shown, err := askKafka(ctx, as, address, clusterID)
	if err != nil && as.TLS != nil && as.User == "" && as.Token == nil {
		if _, plainErr := askKafka(ctx, login.Login{}, address, clusterID); plainErr == nil {
			r.judge(Warn, "advertised address", "give Kafka's clients no TLS there, or turn it on", "%s answers, but without TLS", address)
			return
		}
	}
	if err != nil {
		r.judge(otherwise, "advertised address", "correct what that broker advertises, or open the way to it; or it may differ from the HTTP port in its use of TLS",
			"%s: %v", address, err)
		return
	}
	if r.judge(Pass, "advertised address", "", "the cluster answers in Kafka's protocol at %s", address); shown != nil {
		r.judgeCertificate(shown)
	}
}

// askKafka checks that a cluster is at an address, and returns its certificate if it has one.
func askKafka(ctx context.Context, as login.Login, address, clusterID string) (*x509.Certificate, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	var shown atomic.Pointer[x509.Certificate]
	if as.TLS != nil {
		as.TLS = as.TLS.Clone()
		as.TLS.VerifyConnection = func(state tls.ConnectionState) error {
			shown.Store(state.PeerCertificates[0])
			return nil
		}
	}
	kafka, err := kgo.NewClient(append(as.KafkaOptions(), kgo.SeedBrokers(address), kgo.DisableClientMetrics())...)
	if err != nil {
		return nil, err
	}
	defer kafka.Close()
	request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}
	answer, err := request.RequestWith(ctx, kafka.SeedBrokers()[0])
	if err == nil && (answer.ClusterID == nil || *answer.ClusterID != clusterID) {
		err = errors.New("another cluster answers there")
	}
	return shown.Load(), err
}

func (r Report) checkTables(ctx context.Context, api *client.Client) {
	tables, err := api.Tables(ctx)
	well := 0
	for i := 0; err == nil && i < len(tables); i++ {
		var t wire.Table
		check := "table " + tables[i].Name
		switch t, err = api.Table(ctx, tables[i].Name); {
		case err != nil:
		case t.State == "failing":
			r.judge(Fail, check, "remove the cause; its messages wait in the log", "%s", t.Error)
		case t.State == "paused":
			r.judge(Warn, check, "`penstock table resume` lets retention free them", "it is paused, with %s waiting", render.Bytes(t.TailBytes))
		default:
			well++
		}
	}
	if !r.fails("tables", err, "read the broker's log") {
		r.judge(Pass, "tables", "", "%d of %d are running", well, len(tables))
	}
}

func (r Report) checkReactions(ctx context.Context, api *client.Client) {
	jobs, err := api.Jobs(ctx)
	triggers, notListed := api.Triggers(ctx)
	if err = cmp.Or(err, notListed); err != nil {
		r.judge(Warn, "triggers and jobs", "run this as an administrator", "%v", err)
	}
	for _, j := range jobs {
		if j.State == "failing" {
			r.judge(Warn, "job "+j.Name, "remove the cause; it will catch up", "%s", j.Error)
		}
	}
	for _, t := range triggers {
		if t.State == "failing" {
			r.judge(Warn, "trigger "+t.Name, "check its function", "%d events wait: %s", t.Lag, t.Error)
		}
	}
}

// Verify has a broker read all that the cluster stores. progress is told how many bytes it has.
func Verify(ctx context.Context, api *client.Client, progress func(bytes int64), r Report) {
	var faults, bytes int64
	err := api.Verify(ctx, func(line wire.Verification) {
		if bytes = line.Bytes; line.Damage == "" {
			progress(bytes)
		} else if faults++; faults <= maxDamage {
			advice := "restore the file from a snapshot of the store, or the cluster from a backup"
			if !strings.HasPrefix(line.What, "topic ") {
				advice += "; or `penstock table rebuild` remakes the table from its topic"
			}
			r.judge(Fail, "verify", advice, "%s: %s", line.What, line.Damage)
		}
	})
	if !r.fails("verify", err, "run it again, as an administrator") && (faults == 0 || faults > maxDamage) {
		r.judge(verdictOf(false, faults > 0), "verify", "only the first are listed; restore from a backup", "%s in %s", render.Count(faults, "fault"), render.Bytes(bytes))
	}
}
