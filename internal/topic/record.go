package topic

import (
	"context"
	"fmt"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
)

const (
	format codec.Format = 1

	topicPrefix   = "t/t/"
	namePrefix    = "t/n/"
	deletedPrefix = "t/d/"
)

// record is the stored part of a Topic.
type record struct {
	ID                ID                `json:"id"`
	Name              string            `json:"name"`
	Partitions        int32             `json:"partitions"`
	ReplicationFactor int16             `json:"replication_factor"`
	Configs           map[string]string `json:"configs,omitempty"`
}

// Key names the topic's record, which is present exactly while the topic exists.
func Key(id ID) string { return topicPrefix + string(id[:]) }

func nameKey(name string) string { return namePrefix + foldName(name) }

func deletedKey(id ID) string { return deletedPrefix + string(id[:]) }

func encode(t *Topic) []byte {
	return codec.Marshal(format, record{t.ID, t.Name, t.Partitions, t.ReplicationFactor, t.Configs})
}

func decode(e catalog.Entry) (*Topic, error) {
	stored, err := unmarshal[record](e)
	if err != nil {
		return nil, err
	}
	return &Topic{
		ID:                stored.ID,
		Name:              stored.Name,
		Partitions:        stored.Partitions,
		ReplicationFactor: stored.ReplicationFactor,
		Configs:           stored.Configs,
		Settings:          settingsOf(stored.Configs),
		Version:           e.Version,
	}, nil
}

func unmarshal[T any](e catalog.Entry) (T, error) {
	var value T
	if err := codec.Unmarshal(e.Value, format, &value); err != nil {
		return value, fmt.Errorf("read catalog key %q: %w", e.Key, err)
	}
	return value, nil
}

// scan decodes every entry in a range.
func scan[T any](ctx context.Context, r catalog.Reader, keys catalog.Range, decode func(catalog.Entry) (T, error)) ([]T, error) {
	entries, err := r.Scan(ctx, keys)
	if err != nil {
		return nil, err
	}
	values := make([]T, len(entries))
	for i, e := range entries {
		if values[i], err = decode(e); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Read returns a topic as r sees it, or ErrUnknown.
func Read(ctx context.Context, r catalog.Reader, id ID) (*Topic, error) {
	e, err := catalog.GetOne(ctx, r, Key(id))
	if err != nil {
		return nil, err
	}
	if !e.Exists() {
		return nil, unknownID(id)
	}
	return decode(e)
}

func unknownID(id ID) error { return fmt.Errorf("%w with id %s", ErrUnknown, id) }

// ReadAll returns every topic that r sees, sorted by name.
func ReadAll(ctx context.Context, r catalog.Reader) ([]*Topic, error) {
	topics, err := scan(ctx, r, catalog.Prefix(topicPrefix), decode)
	slices.SortFunc(topics, func(a, b *Topic) int { return compareName(a, b.Name) })
	return topics, err
}

// Deleted returns the deleted topics whose log is still to be purged.
func Deleted(ctx context.Context, r catalog.Reader) ([]ID, error) {
	return scan(ctx, r, catalog.Prefix(deletedPrefix), unmarshal[ID])
}

// Forget takes a topic off the list that Deleted returns.
func Forget(b *catalog.Batch, id ID) { b.Delete(deletedKey(id)) }
