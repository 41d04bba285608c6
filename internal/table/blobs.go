package table

import (
	"context"
	"slices"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/expand/column"
	"github.com/penstock-io/penstock/internal/topic"
)

// BlobKeys returns the outermost keys of a message under which some table of its topic reads a BLOB.
func (t *Tables) BlobKeys(ctx context.Context, source topic.ID) (keys []string, err error) {
	err = t.Catalog.View(ctx, func(r catalog.Reader) error {
		entries, err := Entries(ctx, r)
		for i := 0; err == nil && i < len(entries); i++ {
			if entries[i].Topic == source {
				var d Definition
				_, d, err = readTable(ctx, r, entries[i].Name)
				keys = append(keys, blobKeys(d.Schema)...)
			}
		}
		return err
	})
	return keys, err
}

func blobKeys(schema column.Schema) (keys []string) {
	for _, c := range schema.Fields {
		if len(c.Path) == 0 || !hasBlob(c) {
			continue
		}
		for _, path := range schema.PathsOf(c) {
			keys = append(keys, path[0])
		}
	}
	return keys
}

func hasBlob(c column.Column) bool {
	return c.Type.Kind == column.Blob || slices.ContainsFunc(c.Type.Fields, hasBlob)
}
