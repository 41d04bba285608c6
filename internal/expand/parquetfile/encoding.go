package parquetfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// sampleValues is how many values decide whether a column has a dictionary.
const sampleValues = 1024

// encodingFor chooses how to encode a column from its first values. A
// dictionary costs more than it saves unless values repeat often.
func encodingFor(c column.Column, sample arrow.Array) []parquet.WriterProperty {
	path := parquet.ColumnPath{c.Name}
	if list, ok := sample.(*array.List); ok {
		path, sample = append(path, "list", "element"), list.ListValues()
	}
	switch {
	case c.ID == column.OffsetID || c.ID == column.TimestampID:
		return []parquet.WriterProperty{parquet.WithEncodingPath(path, parquet.Encodings.DeltaBinaryPacked)}
	case repeatsOften(sample):
		return []parquet.WriterProperty{parquet.WithDictionaryPath(path, true)}
	}
	return nil
}

func repeatsOften(sample arrow.Array) bool {
	switch a := sample.(type) {
	case *array.String:
		return fewDistinct(a, a.Value)
	case *array.Binary:
		return fewDistinct(a, a.ValueString)
	case *array.Int32:
		return fewDistinct(a, a.Value)
	case *array.Int64:
		return fewDistinct(a, a.Value)
	case *array.Float64:
		return fewDistinct(a, a.Value)
	}
	return false
}

func fewDistinct[T comparable](a arrow.Array, value func(int) T) bool {
	distinct, count := map[T]bool{}, 0
	for i := 0; i < a.Len() && count < sampleValues; i++ {
		if a.IsValid(i) {
			distinct[value(i)] = true
			count++
		}
	}
	return len(distinct) < count/3
}
