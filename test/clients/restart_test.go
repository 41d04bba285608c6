package clients

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// The generation is not compared: franz-go joins again of its own accord once
// three dials have failed, and a leader's join starts a rebalance.
func TestAGroupOutlivesTheBroker(t *testing.T) {
	data := t.TempDir()
	b := &broker{addr: "127.0.0.1:0"}
	// Each run of the broker ends with its subtest. The clients belong to the whole test.
	serve := func(run *testing.T) {
		b.addr = servertest.Start(run, func(c *server.Config) { c.DataDir, c.KafkaAddr = data, b.addr }).KafkaAddr()
		b.admin = kadm.NewClient(b.client(run))
	}
	var m *member
	var id string
	readAndCommit := func(run *testing.T, value string) {
		check.OK(run, b.client(run).ProduceSync(patiently(run), &kgo.Record{Topic: "work", Value: []byte(value)}).FirstErr())
		ctx := patiently(run)
		var records []*kgo.Record
		for len(records) == 0 && ctx.Err() == nil {
			records = m.PollFetches(ctx).Records()
		}
		check.Equal(run, "records", len(records), 1)
		check.Equal(run, "value", string(records[0].Value), value)
		check.OK(run, m.CommitRecords(ctx, records...))
	}

	if !t.Run("before", func(run *testing.T) {
		serve(run)
		b.createTopic(run, "work", 4)
		m = b.join(t, kgo.RangeBalancer(), kgo.DisableAutoCommit())
		readAndCommit(run, "first")
		id, _ = m.GroupMetadata()
	}) {
		return
	}
	t.Run("after", func(run *testing.T) {
		serve(run)
		defer m.Close() // while there is a broker to leave
		check.Equal(run, "the member that the broker remembers", b.team(run).Members[0].MemberID, id)
		readAndCommit(run, "second")
		idNow, _ := m.GroupMetadata()
		check.Equal(run, "the member's id", idNow, id)
	})
}
