package cli

import (
	"os/exec"
	"regexp"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/server/servertest"
)

// The scripts cannot test this, since `penstock consume` joins classic groups.
func TestGroupCommandsOnTheConsumerProtocol(t *testing.T) {
	s := servertest.Start(t)
	prints := func(pattern string, args ...string) {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), "penstock", args...)
		cmd.Env = append(cmd.Environ(), "PENSTOCK_SERVER="+s.HTTPAddr())
		if output, _ := cmd.CombinedOutput(); !regexp.MustCompile(pattern).Match(output) {
			t.Fatalf("penstock %v printed %q, want a match for %q", args, output, pattern)
		}
	}
	prints("jobs", "topic", "create", "jobs")
	worker := check.Must(kgo.NewClient(kgo.SeedBrokers(s.KafkaAddr()), kgo.ClientID("worker"), kgo.DefaultProduceTopic("jobs"),
		kgo.ConsumeTopics("jobs"), kgo.ConsumerGroup("workers"), kgo.ServerSideBalancer(), kgo.DisableAutoCommit()))
	defer worker.Close()
	check.OK(t, worker.ProduceSync(t.Context(), kgo.StringRecord("a"), kgo.StringRecord("b")).FirstErr())
	check.OK(t, worker.CommitRecords(t.Context(), worker.PollRecords(t.Context(), 1).Records()...))

	prints(`workers +consumer +Stable +1 +1\n`, "group", "list")
	prints(`jobs +0 +1 +2 +1 +worker `, "group", "describe", "workers")
	prints("is active, with 1 member", "group", "reset", "workers", "--to", "end")
	prints("is active", "group", "delete", "workers")
	worker.Close()
	prints(`jobs +0 +1 +2\n`, "group", "reset", "workers", "--to", "end")
	prints("Deleted", "group", "delete", "workers")
}
