// Package topic keeps the list of topics and their configs in the catalog.
//
// A change is one catalog batch, together with whatever its observers add, and
// any number of registries may share a catalog. Each keeps a cache that may be
// stale about a topic that it holds, but never says that a topic is unknown
// without asking the catalog.
//
//	t/t/<id>          the topic
//	t/n/<name>        its claim on the name, with '.' written as '_'
//	t/g               the generation: how many changes there have been
//	t/c/<generation>  the topic that one of the latest changes touched
//	t/d/<id>          a deleted topic whose log is still to be purged
package topic

import (
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
)

// MaxPartitions bounds one topic, so that a slip of the keyboard cannot swamp
// every Metadata reply. It is also the most that Kafka creates in one request.
const MaxPartitions = 10_000

// The refusals, which match Kafka's error codes one for one.
var (
	ErrUnknown                  = errors.New("unknown topic")
	ErrExists                   = errors.New("the topic already exists")
	ErrInvalidName              = errors.New("invalid topic name")
	ErrInvalidConfig            = errors.New("invalid topic config")
	ErrInvalidPartitions        = errors.New("invalid partition count")
	ErrInvalidReplicationFactor = errors.New("invalid replication factor")
)

// Topic is one version of a topic. It is shared, and must not be changed.
type Topic struct {
	ID                ID
	Name              string
	Partitions        int32
	ReplicationFactor int16             // only recorded: redundancy belongs to the store and the catalog
	Configs           map[string]string // only those set on the topic
	Settings          Settings
	Version           catalog.Version // of the record at Key(ID)
}

// HasPartition reports whether index is one of the topic's partitions.
func (t *Topic) HasPartition(index int32) bool { return 0 <= index && index < t.Partitions }

// withConfigs returns a copy of t that has the given configs, once they are checked.
func (t *Topic) withConfigs(configs map[string]string) (*Topic, error) {
	configs, err := normalizeConfigs(configs)
	if err != nil {
		return nil, err
	}
	next := *t
	next.Configs, next.Settings = configs, settingsOf(configs)
	return &next, nil
}

func checkPartitions(count int32) error {
	if count < 1 || count > MaxPartitions {
		return fmt.Errorf("%w: %d is not between 1 and %d", ErrInvalidPartitions, count, MaxPartitions)
	}
	return nil
}
