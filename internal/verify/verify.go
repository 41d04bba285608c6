// Package verify reads all that a running cluster stores, and checks it against its checksums and its index.
package verify

import (
	"context"
	"errors"
	"fmt"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/iceberg"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/table"
	"github.com/penstock-io/penstock/internal/topic"
)

// Run is one verification. It changes nothing, and writes go on meanwhile.
type Run struct {
	Catalog catalog.Catalog
	Files   *files.Manager
	Log     *log.Log
	// Read is told the bytes of each thing that has been checked, and Damaged of each fault.
	Read    func(bytes int64)
	Damaged func(what string, why error)
}

// All returns only an error that kept it from finishing.
func (r Run) All(ctx context.Context) error {
	topics, err := topic.ReadAll(ctx, r.Catalog)
	for _, t := range topics {
		for index := int32(0); err == nil && index < t.Partitions; index++ {
			damaged := func(why error) { r.Damaged(fmt.Sprintf("topic %s, partition %d", t.Name, index), why) }
			if err = r.Log.Verify(ctx, log.Partition{Topic: t.ID, Index: index}, r.Read, damaged); errors.Is(err, codec.ErrDamaged) {
				damaged(err)
				err = nil
			}
		}
	}
	if err != nil {
		return err
	}
	defer r.Files.Pin()()
	owners := map[files.File]string{}
	err = r.Catalog.View(ctx, func(reader catalog.Reader) error {
		return errors.Join(
			iceberg.Files(ctx, reader, func(name string, f files.File) { owners[f] = "a snapshot of table " + name }),
			table.Files(ctx, reader, func(name string, f files.File) { owners[f] = "table " + name }))
	})
	for f, owner := range owners {
		if fault := r.Files.Verify(ctx, f); ctx.Err() != nil {
			return ctx.Err()
		} else if fault != nil {
			r.Damaged(owner, fault)
		}
		r.Read(f.Size)
	}
	return err
}
