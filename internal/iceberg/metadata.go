package iceberg

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/penstock-io/penstock/internal/expand/column"
)

type object = map[string]any

// metadata returns a table's JSON. It has at least one snapshot, and the last is current.
// The library's own builder would give the columns other field ids than the files have.
func (p *Publisher) metadata(h head, l *layout, snapshots []snapshot) (json.RawMessage, error) {
	current := snapshots[len(snapshots)-1]
	var listed, history []object
	schemas := map[int]json.RawMessage{}
	for _, s := range snapshots {
		each := object{
			"snapshot-id": s.ID, "sequence-number": s.Sequence, "timestamp-ms": s.Made.UnixMilli(),
			"manifest-list": p.url(s.List), "summary": s.Summary, "schema-id": s.SchemaID,
		}
		if s.Parent != 0 {
			each["parent-snapshot-id"] = s.Parent
		}
		listed, history = append(listed, each), append(history, object{"snapshot-id": s.ID, "timestamp-ms": s.Made.UnixMilli()})
		schemas[s.SchemaID] = h.Schemas[s.SchemaID]
	}
	order := []object{}
	for _, id := range l.sortedBy {
		order = append(order, object{"source-id": id, "transform": "identity", "direction": "asc", "null-order": "nulls-last"})
	}
	properties := object{"gc.enabled": "false"}
	if l.omitted != nil {
		properties["penstock.omitted-columns"] = strings.Join(l.omitted, ",")
	}
	// An engine that tidies a table deletes what it does not know under the location, so nothing is kept there.
	location := p.location + "/unused/" + h.ID
	return json.Marshal(object{
		"format-version": formatVersion, "table-uuid": uuid.NewSHA1(uuid.NameSpaceOID, []byte(h.ID)), "location": location, "properties": properties,
		"last-sequence-number": current.Sequence, "last-updated-ms": current.Made.UnixMilli(),
		"last-column-id": max(l.shape.Schema.LastID, column.ErrorID), "current-schema-id": current.SchemaID,
		"schemas":           inOrder(schemas),
		"last-partition-id": h.LastPartitionID, "default-spec-id": h.ArrangementNumber, "partition-specs": []any{l.spec(h)},
		"default-sort-order-id": l.orderID(h), "sort-orders": []object{{"order-id": l.orderID(h), "fields": order}},
		"current-snapshot-id": current.ID, "snapshots": listed, "snapshot-log": history, "metadata-log": []object{},
		"refs": object{"main": object{"snapshot-id": current.ID, "type": "branch"}},
	})
}

func inOrder(schemas map[int]json.RawMessage) (all []json.RawMessage) {
	for _, id := range slices.Sorted(maps.Keys(schemas)) {
		all = append(all, schemas[id])
	}
	return all
}
