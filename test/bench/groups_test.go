package bench

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/bench"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

func TestGroupsFormBeforeTheMeasurementBegins(t *testing.T) {
	broker := servertest.Start(t, func(c *server.Config) { c.GroupInitialDelay = 300 * time.Millisecond })
	admin := check.Must(kadm.NewOptClient(kgo.SeedBrokers(broker.KafkaAddr())))
	defer admin.Close()
	c := bench.DefaultConfig()
	c.Brokers, c.Partitions, c.Duration, c.Rate = []string{broker.KafkaAddr()}, 2, 100*time.Millisecond, 100
	c.Groups, c.Copies, c.Consumers = true, 2, 1
	c.Measuring = func(bool) {
		check.Equal(t, "stable groups", len(check.Must(admin.ListGroups(t.Context(), "Stable"))), 2)
	}
	check.Equal(t, "verified", check.Must(bench.Run(t.Context(), c)).Verified, true)
}
