package iceberg

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
)

const (
	format     codec.Format = 1
	headPrefix              = "i/table/"
)

// head is what is published of one table. Every change to its other keys checks and rewrites it.
type head struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Last is the sequence number of the newest snapshot there has been.
	Last int64 `json:"last"`
	// Digest is of what that snapshot was made from. It is empty once the table is seen to have moved on.
	Digest string `json:"digest,omitempty"`
	// Schemas has those of the live snapshots, by their ids.
	Schemas map[int]json.RawMessage `json:"schemas"`

	// Arrangement differs when the partitions, the order or the store's location do. Readers are
	// told only of the snapshots since it last changed, and its number is the id of its spec and its order.
	Arrangement       string `json:"arrangement"`
	ArrangementNumber int    `json:"arrangementNumber"`
	ArrangedSince     int64  `json:"arrangedSince"`
	FirstPartitionID  int    `json:"firstPartitionID"`
	LastPartitionID   int    `json:"lastPartitionID"`

	version catalog.Version
}

func (h head) key() string            { return headPrefix + h.ID }
func (h head) snapshotPrefix() string { return "i/snapshot/" + h.ID + "/" }
func (h head) sharePrefix() string    { return "i/file/" + h.ID + "/" }

func (h head) snapshotKey(sequence int64) string {
	return fmt.Sprintf("%s%016x", h.snapshotPrefix(), sequence)
}
func (h head) shareKey(f files.File) string { return h.sharePrefix() + f.ID.String() }

func (h head) save(b *catalog.Batch) {
	b.Check(h.key(), h.version)
	b.Put(h.key(), codec.Marshal(format, h))
}

type snapshot struct {
	Sequence int64             `json:"sequence"`
	ID       int64             `json:"id"`
	Parent   int64             `json:"parent,omitempty"`
	Made     time.Time         `json:"made"`
	SchemaID int               `json:"schemaID"`
	Summary  map[string]string `json:"summary"`

	Manifests []files.File `json:"manifests"`
	List      files.File   `json:"list"`
	Metadata  files.File   `json:"metadata"`
	// Superseded is when the table was first seen to have moved on.
	Superseded time.Time `json:"superseded,omitzero"`
}

// own returns the files that were written for the snapshot.
func (s snapshot) own() []files.File { return append([]files.File{s.List, s.Metadata}, s.Manifests...) }

// share is a data file of the snapshots from First to Last, which is zero while it is in the newest.
// A file never comes back to a table.
type share struct {
	File    files.File `json:"file"`
	First   int64      `json:"first"`
	AddedBy int64      `json:"addedBy"`
	Last    int64      `json:"last,omitempty"`
}

func readHead(ctx context.Context, r catalog.Reader, id string) (h head, err error) {
	h = head{ID: id, Schemas: map[int]json.RawMessage{}, LastPartitionID: firstPartitionID - 1}
	h.version, err = catalog.Read(ctx, r, h.key(), format, &h)
	return h, err
}
