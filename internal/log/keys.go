package log

import (
	"encoding/binary"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/topic"
)

// format is the version of every value that the log stores.
const format codec.Format = 1

const (
	headPrefix     = "l/h/"
	spanPrefix     = "l/s/"
	producerPrefix = "l/p/"
	abortPrefix    = "l/a/"
	holdPrefix     = "l/k/"
	trimPrefix     = "l/t/"
	producerIDsKey = "l/producer-ids"
)

func topicKey(prefix string, id topic.ID) string { return prefix + string(id[:]) }

func (p Partition) key(prefix string) []byte {
	key := append(append(make([]byte, 0, 32), prefix...), p.Topic[:]...)
	return binary.BigEndian.AppendUint32(key, uint32(p.Index))
}

// partitionOf is the reverse of key, for a head's or a span's.
func partitionOf(key string) Partition {
	name := []byte(key[len(headPrefix):])
	return Partition{topic.ID(name), int32(binary.BigEndian.Uint32(name[len(topic.ID{}):]))}
}

func (p Partition) headKey() string { return string(p.key(headPrefix)) }

func (p Partition) spanKey(end Offset) string {
	return string(binary.BigEndian.AppendUint64(p.key(spanPrefix), uint64(end)))
}

// spansFrom selects the spans that end after an offset.
func (p Partition) spansFrom(offset Offset) catalog.Range {
	return catalog.Prefix(string(p.key(spanPrefix))).After(p.spanKey(offset))
}

func (p Partition) producerKey(id int64) string {
	return string(binary.BigEndian.AppendUint64(p.key(producerPrefix), uint64(id)))
}

// HoldKey names the key that SetHold and DropHold change, for callers to lock.
func HoldKey(id topic.ID) string { return topicKey(holdPrefix, id) }
