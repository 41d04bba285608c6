package kafka

import (
	"testing"
	"time"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/cluster"
)

func TestNudgesComeAfterAGraceAndThenLetUp(t *testing.T) {
	var n nudger
	start, first, second := time.Now(), new(cluster.Routes), new(cluster.Routes)
	for _, step := range []struct {
		name    string
		routes  *cluster.Routes
		afterMs int
		want    bool
	}{
		{"the first request is served", first, 0, false},
		{"and so are those in the grace", first, 700, false},
		{"the next is refused, however late", first, 3000, true},
		{"and those just behind it", first, 3400, true},
		{"a client that stays is served", first, 3600, false},
		{"until it is due another nudge", first, 13_600, true},
		{"new routes start a new grace", second, 13_700, false},
		{"that ends as soon", second, 14_500, true},
	} {
		check.Equal(t, step.name, n.refuses(step.routes, start.Add(time.Duration(step.afterMs)*time.Millisecond)), step.want)
	}
}

func TestRackOf(t *testing.T) {
	for id, want := range map[string]string{"rack=a": "a", "billing, rack=eu-1;x=y": "eu-1", "track=a": "", "": ""} {
		check.Equal(t, id, rackOf(id), want)
	}
}
