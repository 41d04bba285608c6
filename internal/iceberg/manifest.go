package iceberg

import (
	"context"
	"fmt"
	"io"

	ice "github.com/apache/iceberg-go"

	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/table/data"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

const formatVersion = 2

// writeManifests writes the list of a snapshot's manifests. There is one, with all its files, unless it has none.
func (d *draft) writeManifests(ctx context.Context) error {
	s := &d.snapshot
	var parent *int64
	if s.Parent != 0 {
		parent = &s.Parent
	}
	var listed []ice.ManifestFile
	if len(d.contents.Files) > 0 {
		manifest, err := d.writeManifest(ctx)
		if err != nil {
			return err
		}
		listed = append(listed, manifest)
	}
	var err error
	s.List, err = d.write(ctx, files.Manifest, func(out io.Writer) error {
		return ice.WriteManifestList(formatVersion, out, s.ID, parent, &s.Sequence, 0, listed)
	})
	return err
}

func (d *draft) writeManifest(ctx context.Context) (ice.ManifestFile, error) {
	var manifest *ice.ManifestWriter
	spec := d.layout.spec(d.head)
	written, err := d.write(ctx, files.Manifest, func(out io.Writer) (err error) {
		if manifest, err = ice.NewManifestWriter(formatVersion, out, spec, d.layout.schema, d.snapshot.ID); err != nil {
			return err
		}
		for _, f := range d.contents.Files {
			described, err := d.describe(spec, f)
			if err == nil {
				err = d.enter(manifest, described, d.shares[f.Stored.ID])
			}
			if err != nil {
				return fmt.Errorf("describe %s: %w", f.Stored.Name(), err)
			}
		}
		return manifest.Close()
	})
	if err != nil {
		return nil, err
	}
	d.snapshot.Manifests = []files.File{written}
	listed, err := manifest.ToManifestFile(d.url(written), written.Size)
	if err != nil {
		return nil, err
	}
	// The library writes a bound that is empty text as none, which tells readers that every value is NULL.
	summaries := listed.Partitions()
	for _, each := range summaries {
		for _, bound := range []*[]byte{each.LowerBound, each.UpperBound} {
			if bound != nil && *bound == nil {
				*bound = []byte{}
			}
		}
	}
	return ice.NewManifestFile(formatVersion, listed.FilePath(), listed.Length(), listed.PartitionSpecID(), listed.SnapshotID()).
		SequenceNum(listed.SequenceNum(), listed.MinSequenceNum()).Partitions(summaries).
		AddedFiles(listed.AddedDataFiles()).AddedRows(listed.AddedRows()).ExistingFiles(listed.ExistingDataFiles()).ExistingRows(listed.ExistingRows()).Build(), nil
}

func (d *draft) enter(manifest *ice.ManifestWriter, f ice.DataFile, known share) error {
	if known.First == 0 {
		return manifest.Add(ice.NewManifestEntry(ice.EntryStatusADDED, &d.snapshot.ID, nil, nil, f))
	}
	return manifest.Existing(ice.NewManifestEntry(ice.EntryStatusEXISTING, &known.AddedBy, &known.First, &known.First, f))
}

func (d *draft) describe(spec ice.PartitionSpec, f data.File) (ice.DataFile, error) {
	values := map[int]any{}
	for place, field := range spec.PartitionType(d.layout.schema).FieldList {
		values[field.ID] = nil
		if v := f.Partition[d.layout.partitions[place]]; v != nil {
			literal, err := ice.LiteralFromBytes(field.Type, v)
			if err != nil {
				return nil, err
			}
			values[field.ID] = literal.Any()
		}
	}
	described, err := ice.NewDataFileBuilder(spec, ice.EntryContentData, d.url(f.Stored), ice.ParquetFile, values, nil, nil, f.Rows, f.Stored.Size)
	if err != nil {
		return nil, err
	}
	counts, nulls, lows, highs := map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for _, c := range d.layout.columns {
		stats, known := f.Column(c.ID)
		if !known || c.Type.Nested() {
			continue
		}
		id, isFloat := int(c.ID), scalar.IsFloat(c.Type.Arrow())
		counts[id], nulls[id] = f.Rows, stats.Nulls
		if stats.Low != nil {
			lows[id] = signZero(stats.Low, isFloat, true)
		}
		if stats.High != nil {
			highs[id] = signZero(stats.High, isFloat, false)
		}
	}
	return described.ValueCounts(counts).NullValueCounts(nulls).LowerBoundValues(lows).UpperBoundValues(highs).
		ColumnSizes(map[int]int64{}).NaNValueCounts(map[int]int64{}). // not known, but some readers want them there
		SortOrderID(d.layout.orderID(d.head)).Build(), nil
}

// signZero widens a bound of zero to both zeros, which are equal to SQL and not to Iceberg.
func signZero(bound scalar.Value, isFloat, negative bool) scalar.Value {
	if !isFloat || bound.Float() != 0 {
		return bound
	}
	const signBit = 0x80
	zero := make(scalar.Value, len(bound))
	if negative {
		zero[len(zero)-1] = signBit
	}
	return zero
}
