package doctor

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"time"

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

// Cluster checks one that is running, from where its clients are.
func Cluster(ctx context.Context, api *client.Client, as login.Login, r Report) {
	cluster, err := api.Cluster(ctx)
	if r.fails("cluster", err, "check --server and the login; to check a machine before a broker runs, leave --server out") {
		return
	}
	for _, b := range cluster.Away {
		r.judge(Warn, fmt.Sprint("broker ", b.ID), "start it again, or read its log; the others have its traffic", "it is %s", b.State)
	}
	peers, err := api.Peers(ctx)
	addresses, notListed := api.Brokers(ctx)
	if r.fails("cluster", cmp.Or(err, notListed), "read the broker's log") {
		return
	}
	for _, b := range cluster.Brokers {
		if peer := peers[b.ID]; peer != nil {
			r.checkBroker(ctx, peer, b, cluster.Version)
		}
	}
	for _, address := range addresses {
		r.checkKafka(ctx, as, address)
	}
	if overview, err := api.Overview(ctx); !r.fails("catalog", err, "read the broker's log") {
		r.judge(verdictOf(false, overview.CatalogBehind), "catalog", "restore the catalog's lost commits, or run `penstock cluster accept-loss`",
			"it %s", map[bool]string{false: "agrees with the store", true: "has lost commits that the store shows"}[overview.CatalogBehind])
		if overview.StoreBytes > 0 {
			r.judgeSpace(overview.FreeBytes, overview.StoreBytes)
		}
	}
	r.checkTables(ctx, api)
	r.checkReactions(ctx, api)
}

func (r Report) checkBroker(ctx context.Context, peer *client.Client, b wire.Broker, version string) {
	check, lag := fmt.Sprint("broker ", b.ID), time.Duration(b.UpkeepLagMs)*time.Millisecond
	switch err := peer.Ready(ctx); {
	case r.fails(check, err, "read its log, and check that its --http can be reached from here"):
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

func (r Report) checkKafka(ctx context.Context, as login.Login, address string) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := as.DialKafka(ctx, address)
	if r.fails("advertised address", err, "correct that broker's --advertise, or open the way to "+address) {
		return
	}
	defer conn.Close()
	r.judge(Pass, "advertised address", "", "Kafka's protocol answers at %s", address)
	if secured, ok := conn.(*tls.Conn); ok && len(secured.ConnectionState().PeerCertificates) > 0 {
		r.judgeCertificate(secured.ConnectionState().PeerCertificates[0])
	}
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
	const advice = "restore the file from a snapshot of the store, or the cluster from a backup; `penstock table rebuild` remakes a table from its topic"
	var faults, bytes int64
	err := api.Verify(ctx, func(line wire.Verification) {
		if bytes = line.Bytes; line.Damage == "" {
			progress(bytes)
		} else if faults++; faults <= maxDamage {
			r.judge(Fail, "verify", advice, "%s: %s", line.What, line.Damage)
		}
	})
	if !r.fails("verify", err, "run it again, as an administrator") {
		r.judge(verdictOf(false, faults > 0), "verify", "see those above", "%s in %s", render.Count(faults, "fault"), render.Bytes(bytes))
	}
}
