package duck

import (
	"testing"

	"github.com/penstock-io/penstock/internal/check"
)

// Each query wants well over the ceiling, in memory that DuckDB's own limit does not count.
func TestValuesBeingComputedAreLimitedToo(t *testing.T) {
	limits := Limits{MemoryBytes: 32 << 20, Threads: 2}
	for name, sql := range map[string]string{
		"one long text":              "SELECT length(repeat('x', 500000000))",
		"one long list":              "SELECT len(generate_series(1, 60000000))",
		"a chunk of lists":           "SELECT max(list_sum(range(range + 30000))) FROM range(2048)",
		"an argument made of values": "FROM repeat(range(3000000), 1) LIMIT 0",
		"a text that keeps growing":  "SELECT length(regexp_replace(repeat('x', 5000), 'x', repeat('y', 100000), 'g'))",
	} {
		t.Run(name, func(t *testing.T) {
			_, err := run(open(t.Context(), t, limits), sql)
			check.Is(t, err, ErrMemory)
		})
	}
	// Nothing stays counted: work of nearly the whole ceiling fits, again and again.
	s := open(t.Context(), t, limits)
	for range 4 {
		expect(t, s, "SELECT length(repeat('x', 40000000 + range)) FROM range(1)", "40000000")
	}
}
