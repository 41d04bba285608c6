package log

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/topic"
)

// purgeDeleted frees the logs of deleted topics.
func (l *Log) purgeDeleted(ctx context.Context) error {
	ids, err := topic.Deleted(ctx, l.config.Catalog)
	for _, id := range ids {
		if l.config.Leads(upkeepJob(id)) {
			if failure := l.purge(ctx, id); failure != nil {
				err = errors.Join(err, fmt.Errorf("purge deleted topic %s: %w", id, failure))
			}
		}
	}
	return err
}

// purge takes the heads first: once they are gone, no edit can add a span.
func (l *Log) purge(ctx context.Context, id topic.ID) error {
	for _, prefix := range []string{headPrefix, spanPrefix, producerPrefix, abortPrefix, holdPrefix, trimPrefix} {
		keys := catalog.Prefix(topicKey(prefix, id))
		keys.Limit = keysPerCommit
		for more := true; more; {
			_, err := l.config.Files.Update(ctx, nil, func(r catalog.Reader, c *files.Change) error {
				entries, err := r.Scan(ctx, keys)
				more = len(entries) == keys.Limit
				for _, e := range entries {
					err = errors.Join(err, purgeEntry(c, prefix, e))
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	l.partitions.drop(id)
	var b catalog.Batch
	topic.Forget(&b, id)
	_, err := l.config.Catalog.Commit(ctx, &b)
	return err
}

func purgeEntry(c *files.Change, prefix string, e catalog.Entry) error {
	c.Check(e.Key, e.Version)
	c.Delete(e.Key)
	if prefix != headPrefix && prefix != spanPrefix {
		return nil
	}
	s, err := decodeIndexEntry(e)
	s.release(c)
	return err
}

// decodeIndexEntry returns a stored span, or a head's extents as a span with no version.
func decodeIndexEntry(e catalog.Entry) (span, error) {
	if e.Key[:len(spanPrefix)] == spanPrefix {
		return decodeSpan(e)
	}
	h, err := decodeHead(e)
	if err != nil || len(h.extents) == 0 {
		return span{}, err
	}
	return newSpan(h.extents), nil
}

// forgetDeleted drops what this broker remembers of topics that no longer exist.
func (l *Log) forgetDeleted(ctx context.Context) error {
	for id := range l.partitions.topics() {
		if _, err := l.config.Topics.GetByID(ctx, id); errors.Is(err, topic.ErrUnknown) {
			l.partitions.drop(id)
		} else if err != nil {
			return err
		}
	}
	return nil
}
