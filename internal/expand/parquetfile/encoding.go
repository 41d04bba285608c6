package parquetfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// sampleValues is how many values decide whether a column has a dictionary.
const sampleValues = 1024

// leafPath names a column's values to the writer's options.
func leafPath(c column.Column) parquet.ColumnPath {
	if c.Type.Stored().Kind == column.List {
		return parquet.ColumnPath{c.Name, "list", "element"}
	}
	return parquet.ColumnPath{c.Name}
}

// repeatsOften reports whether a dictionary would save more than it costs.
func repeatsOften(sample arrow.Array) bool {
	switch a := sample.(type) {
	case *array.List:
		return repeatsOften(a.ListValues())
	case *array.String:
		return fewDistinct(a, a.Value)
	case *array.Binary:
		return fewDistinct(a, a.ValueString)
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
