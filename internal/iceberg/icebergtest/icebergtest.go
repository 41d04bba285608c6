// Package icebergtest reads a published table as an outside engine would, for tests.
package icebergtest

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	ice "github.com/apache/iceberg-go"
)

// Row is the message that a row came from.
type Row struct {
	Partition int32
	Offset    int64
}

// Table is a current snapshot.
type Table struct {
	Snapshot int64
	Rows     []Row
}

// Fetch returns the bytes at a URL.
type Fetch func(url string) ([]byte, error)

// OnDisk fetches from a directory store.
func OnDisk(url string) ([]byte, error) { return os.ReadFile(strings.TrimPrefix(url, "file://")) }

// Read follows the catalog's answer to a load down to the rows.
func Read(ctx context.Context, loaded []byte, fetch Fetch) (*Table, error) {
	var answer struct {
		Metadata struct {
			Current   int64 `json:"current-snapshot-id"`
			Snapshots []struct {
				ID   int64  `json:"snapshot-id"`
				List string `json:"manifest-list"`
			}
		}
	}
	if err := json.Unmarshal(loaded, &answer); err != nil {
		return nil, err
	}
	for _, s := range answer.Metadata.Snapshots {
		if s.ID == answer.Metadata.Current {
			t := &Table{Snapshot: s.ID}
			return t, t.readList(ctx, s.List, fetch)
		}
	}
	return nil, fmt.Errorf("there is no current snapshot in %s", loaded)
}

func (t *Table) readList(ctx context.Context, url string, fetch Fetch) error {
	content, err := fetch(url)
	if err != nil {
		return err
	}
	manifests, err := ice.ReadManifestList(bytes.NewReader(content))
	for _, manifest := range manifests {
		var entries []ice.ManifestEntry
		if err == nil {
			content, err = fetch(manifest.FilePath())
		}
		if err == nil {
			entries, err = ice.ReadManifest(manifest, bytes.NewReader(content), true)
		}
		for i := 0; err == nil && i < len(entries); i++ {
			err = t.readFile(ctx, entries[i].DataFile(), fetch)
		}
	}
	return err
}

func (t *Table) readFile(ctx context.Context, f ice.DataFile, fetch Fetch) error {
	content, err := fetch(f.FilePath())
	if err != nil {
		return err
	}
	rows, err := pqarrow.ReadTable(ctx, bytes.NewReader(content), nil, pqarrow.ArrowReadProperties{}, memory.DefaultAllocator)
	if err != nil {
		return err
	}
	if rows.NumRows() != f.Count() || int64(len(content)) != f.FileSizeBytes() {
		return fmt.Errorf("%s is not as its manifest says", f.FilePath())
	}
	for batches := array.NewTableReader(rows, 0); batches.Next(); {
		batch := batches.RecordBatch()
		for i := range int(batch.NumRows()) {
			t.Rows = append(t.Rows, Row{batch.Column(0).(*array.Int32).Value(i), batch.Column(1).(*array.Int64).Value(i)})
		}
	}
	return nil
}
