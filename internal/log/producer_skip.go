package log

import (
	"context"
	"math/rand/v2"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

// SkipProducerIDs adds to b a leap past the producer ids that a catalog which
// was restored or has lost commits cannot know about. Their producers may still
// be running, and one that shared an id would have its batches taken for duplicates.
// The leap is random, so that two restores of one backup land apart.
func SkipProducerIDs(ctx context.Context, r catalog.Reader, b *catalog.Batch) error {
	const leap = 1 << 40
	var next int64
	e, err := catalog.GetOne(ctx, r, producerIDsKey)
	if err == nil && e.Exists() {
		err = codec.Unmarshal(e.Value, format, &next)
	}
	b.Check(producerIDsKey, e.Version)
	b.Put(producerIDsKey, codec.Marshal(format, next+leap+rand.Int64N(leap)))
	return err
}
