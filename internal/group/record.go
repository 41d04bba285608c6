package group

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/cluster"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/group/classic"
	"github.com/penstock-io/penstock/internal/topic"
)

// The catalog holds, for each group:
//
//	g/r/DIGEST                              its record, whose version every write checks
//	g/m/DIGEST                              its members, a snapshot, always written with the record
//	g/o/DIGEST TOPIC-ID PARTITION           each committed offset
//	g/p/DIGEST PRODUCER TOPIC-ID PARTITION  each offset that waits for its transaction to end
//
// DIGEST stands for the group's id, which can be too long for a database's index.
const (
	recordPrefix  = "g/r/"
	membersPrefix = "g/m/"
	offsetPrefix  = "g/o/"
	pendingPrefix = "g/p/"

	format codec.Format = 1
)

// keys is a group's digest, from which its keys are made.
type keys string

func keysOf(id string) keys {
	digest := sha256.Sum256([]byte(id))
	return keys(digest[:16])
}

func (k keys) record() string  { return recordPrefix + string(k) }
func (k keys) members() string { return membersPrefix + string(k) }
func (k keys) offsets() string { return offsetPrefix + string(k) }
func (k keys) pending() string { return pendingPrefix + string(k) }

func (k keys) pendingOf(producerID int64) string {
	return k.pending() + string(binary.BigEndian.AppendUint64(nil, uint64(producerID)))
}

// slot is a partition as it is stored: the end of a committed or pending offset's key.
type slot string

const slotBytes = len(topic.ID{}) + 4

func slotOf(id topic.ID, partition int32) slot {
	return slot(binary.BigEndian.AppendUint32(id[:], uint32(partition)))
}

func slotIn(key string) slot { return slot(key[len(key)-slotBytes:]) }

func (k keys) offset(s slot) string { return k.offsets() + string(s) }

// Type is the protocol by which a group's members are coordinated.
type Type string

// The types, under the names that Kafka reports.
const (
	Classic  Type = "classic"  // JoinGroup and SyncGroup
	Consumer Type = "consumer" // ConsumerGroupHeartbeat (KIP-848)
)

// Summary is a group in a list.
type Summary struct {
	ID           string        `json:"id"`
	Type         Type          `json:"type"`
	ProtocolType string        `json:"protocolType"`
	State        classic.State `json:"state"`
}

// record names a group's one coordinator. It is small, so that listing groups
// and confirming a claim cost the same however many members there are.
type record struct {
	Summary
	Coordinator cluster.NodeID `json:"coordinator"`
	Claim       string         `json:"claim"` // random, and new each time that the group is loaded
}

func decodeRecord(e catalog.Entry) (record, error) {
	var r record
	if err := codec.Unmarshal(e.Value, format, &r); err != nil {
		return r, fmt.Errorf("read the group record %q: %w", e.Key, err)
	}
	return r, nil
}

// readGroup returns a group's members and its record's version, which is
// catalog.Absent if there is no such group.
func readGroup(ctx context.Context, r catalog.Reader, id string) (snapshot, catalog.Version, error) {
	var s snapshot
	k := keysOf(id)
	entries, err := r.Get(ctx, k.record(), k.members())
	if err != nil || !entries[0].Exists() {
		return s, catalog.Absent, retryable(err)
	}
	stored, err := decodeRecord(entries[0])
	if err != nil {
		return s, catalog.Absent, err
	}
	s.Type = stored.Type
	if err := codec.Unmarshal(entries[1].Value, format, &s); err != nil {
		return s, catalog.Absent, fmt.Errorf("read the members of group %q: %w", id, err)
	}
	return s, entries[0].Version, nil
}

// storedOffset is the value at an offset's key.
type storedOffset struct {
	Offset          int64  `json:"offset"`
	LeaderEpoch     int32  `json:"epoch"`
	Metadata        []byte `json:"metadata,omitempty"`
	CommittedMillis int64  `json:"at"`
	ExpiresMillis   int64  `json:"expires,omitempty"` // set if the client chose its own retention
}

func (o storedOffset) position() Position {
	return Position{Offset: o.Offset, LeaderEpoch: o.LeaderEpoch, Metadata: string(o.Metadata)}
}

// expired reports whether an offset in the named topic has outlived its retention.
func (o storedOffset) expired(now time.Time, usage classic.Usage, name string, retention time.Duration) bool {
	since, unused := usage.UnusedSince(name, time.UnixMilli(o.CommittedMillis))
	if o.ExpiresMillis != 0 {
		return unused && now.UnixMilli() >= o.ExpiresMillis
	}
	return unused && retention > 0 && now.Sub(since) >= retention
}

// offsetEntry is a stored offset with what its key says.
type offsetEntry struct {
	storedOffset
	key       string
	topic     topic.ID
	partition int32
}

func decodeOffset(e catalog.Entry) (offsetEntry, error) {
	o := offsetEntry{key: e.Key}
	suffix := []byte(slotIn(e.Key))
	o.topic = topic.ID(suffix)
	o.partition = int32(binary.BigEndian.Uint32(suffix[len(o.topic):]))
	if err := codec.Unmarshal(e.Value, format, &o.storedOffset); err != nil {
		return o, fmt.Errorf("read the committed offset of partition %d of topic %s: %w", o.partition, o.topic, err)
	}
	return o, nil
}

// readOffsets returns all of a group's offsets, by topic id and then by partition.
func readOffsets(ctx context.Context, r catalog.Reader, k keys) ([]offsetEntry, error) {
	entries, err := r.Scan(ctx, catalog.Prefix(k.offsets()))
	if err != nil {
		return nil, retryable(err)
	}
	offsets := make([]offsetEntry, len(entries))
	for i, e := range entries {
		if offsets[i], err = decodeOffset(e); err != nil {
			return nil, err
		}
	}
	return offsets, nil
}
