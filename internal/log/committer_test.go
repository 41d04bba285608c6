package log

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

func TestOnlyABacklogDelaysACommit(t *testing.T) {
	const mb = 1 << 20
	for name, c := range map[string]struct {
		writes         int
		bytes, backlog int64
		want           bool
	}{
		"many batches before a backlog": {100, 2 * mb, 10 * mb, true},
		"few batches":                   {4, 2 * mb, 10 * mb, false},
		"a light load":                  {100, 1 << 10, mb, false},
		"the disk would run out":        {100, 8 * mb, 6 * mb, false},
		"a full commit":                 {100, maxDelayedBytes, 100 * mb, false},
	} {
		half := &flush{writes: c.writes / 2, bytes: c.bytes / 2}
		check.Equal(t, name, worthDelaying([]*flush{half, half}, c.backlog), c.want)
	}
}
