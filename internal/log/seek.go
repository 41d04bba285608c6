package log

import (
	"context"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
)

// Mark is a record's offset and timestamp. Both are -1 where there is no such record.
type Mark struct {
	Offset    Offset
	Timestamp int64
}

var noMark = Mark{-1, batch.NoTimestamp}

// FindTime returns the first record whose timestamp is at least ms.
func (l *Log) FindTime(ctx context.Context, p Partition, ms int64) (Mark, error) {
	defer l.config.Files.Pin()()
	all, err := l.visible(ctx, p)
	if err != nil {
		return noMark, err
	}
	return all.findTime(ctx, ms)
}

// FindNewest returns the first record that has the partition's largest timestamp.
func (l *Log) FindNewest(ctx context.Context, p Partition) (Mark, error) {
	defer l.config.Files.Pin()()
	all, err := l.visible(ctx, p)
	if err != nil {
		return noMark, err
	}
	newest, err := all.newestTimestamp(ctx)
	if err != nil || newest == batch.NoTimestamp {
		return noMark, err
	}
	return all.findTime(ctx, newest)
}

// visible returns all of a partition that consumers can see.
func (l *Log) visible(ctx context.Context, p Partition) (all *Slice, err error) {
	err = l.config.Catalog.View(ctx, func(r catalog.Reader) error {
		heads, err := readHeads(ctx, r, []Partition{p})
		if err == nil {
			all, err = l.slice(ctx, r, p, heads[0], Range{From: heads[0].start, To: heads[0].end})
		}
		if err == nil {
			all.uncommitted = true
		}
		return err
	})
	return all, err
}

func (s *Slice) findTime(ctx context.Context, ms int64) (Mark, error) {
	for record, err := range s.Since(ms).Records(ctx) {
		if err != nil {
			return noMark, err
		}
		if record.Timestamp >= ms {
			return Mark{record.Offset, record.Timestamp}, nil
		}
	}
	return noMark, nil
}

// newestTimestamp trusts the index for all but the first extent, which may also hold deleted records.
func (s *Slice) newestTimestamp(ctx context.Context) (int64, error) {
	newest := int64(batch.NoTimestamp)
	if len(s.spans) == 0 {
		return newest, nil
	}
	extents, err := s.log.extentsFrom(ctx, s.spans[0], s.From)
	if err != nil {
		return 0, err
	}
	for _, later := range s.spans[1:] {
		newest = max(newest, later.maxTimestamp)
	}
	for _, later := range extents[1:] {
		newest = max(newest, later.maxTimestamp)
	}
	first := s.Since(newest)
	first.To = extents[0].end
	for record, err := range first.Records(ctx) {
		if err != nil {
			return 0, err
		}
		newest = max(newest, record.Timestamp)
	}
	return newest, nil
}
