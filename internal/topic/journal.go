package topic

import (
	"context"
	"encoding/binary"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	generationKey = "t/g"
	journalPrefix = "t/c/"

	// journalLength is how many changes the journal remembers. A registry
	// that is further behind reads every topic again.
	journalLength = 256
)

// A generation counts the changes to topics. Each change checks and advances
// it, which puts the changes of all brokers in one order.
type generation uint64

func (g generation) journalKey() string {
	return string(binary.BigEndian.AppendUint64([]byte(journalPrefix), uint64(g)))
}

func readGeneration(ctx context.Context, r catalog.Reader) (generation, catalog.Version, error) {
	e, err := catalog.GetOne(ctx, r, generationKey)
	if err != nil || !e.Exists() {
		return 0, catalog.Absent, err
	}
	g, err := unmarshal[generation](e)
	return g, e.Version, err
}

// journal records that change g touched a topic.
func journal(b *catalog.Batch, g generation, id ID) {
	b.Put(generationKey, codec.Marshal(format, g))
	b.Put(g.journalKey(), codec.Marshal(format, id))
	if g > journalLength {
		b.Delete((g - journalLength).journalKey())
	}
}

// touchedSince lists the topics that the remembered changes after g touched.
func touchedSince(ctx context.Context, r catalog.Reader, g generation) ([]ID, error) {
	return scan(ctx, r, catalog.Prefix(journalPrefix).After(g.journalKey()), unmarshal[ID])
}
