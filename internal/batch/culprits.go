package batch

import (
	"cmp"
	"fmt"
)

// maxCulprits is how many records one refusal names. It is the most that librdkafka puts in a batch by default.
const maxCulprits = 10_000

// maxReasons keeps a refusal small, since a reason may name many columns.
const maxReasons = 100

// CulpritsError refuses a sound batch because some of its records break their topic's rules.
// Knowing which, a client can tell its application that the others may be sent again (KIP-467).
type CulpritsError struct {
	// Indexes are the places in the batch of the first maxCulprits of them.
	Indexes []int32
	// Reasons says, by index, why a table refuses each of the first maxReasons that it does.
	Reasons map[int32]string

	count                    int
	keyless, untimely, unfit error // about the first of each kind
}

func (e *CulpritsError) addKeyless(index int32) {
	if e.add(index); e.keyless == nil {
		e.keyless = fmt.Errorf("%w: record %d has no key, which a compacted topic needs", ErrInvalid, index)
	}
}

func (e *CulpritsError) addUntimely(index int32, timestamp int64, rules Rules) {
	if e.add(index); e.untimely == nil {
		e.untimely = fmt.Errorf("%w: record %d has %d, and the topic takes %d to %d", ErrTimestamp, index, timestamp, rules.Earliest, rules.Latest)
	}
}

// AddUnfit adds a record that a table of its topic refuses.
func (e *CulpritsError) AddUnfit(index int32, table string, why error) {
	if e.add(index); e.unfit == nil {
		e.unfit = fmt.Errorf("%w: record %d does not fit table %s: %w", ErrInvalid, index, table, why)
		e.Reasons = map[int32]string{}
	}
	if len(e.Reasons) < maxReasons {
		e.Reasons[index] = fmt.Sprintf("it does not fit table %s: %.1000v", table, why)
	}
}

func (e *CulpritsError) add(index int32) {
	if e.count++; len(e.Indexes) < maxCulprits {
		e.Indexes = append(e.Indexes, index)
	}
}

func (e *CulpritsError) Error() string {
	if e.count == 1 {
		return e.Unwrap().Error()
	}
	return fmt.Sprintf("%v; in all, %d records break the topic's rules", e.Unwrap(), e.count)
}

// Unwrap puts a timestamp before a key, as Kafka does.
func (e *CulpritsError) Unwrap() error {
	return cmp.Or(e.untimely, e.keyless, e.unfit)
}
