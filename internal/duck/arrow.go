package duck

/*
#include <stdint.h>
#include <stdlib.h>

// The bindings offer the first two only under a build tag, which `go install` would not be given.
void *duckdb_to_arrow_schema(void *options, void **types, char **names, uint64_t count, void *schema);
void *duckdb_data_chunk_to_arrow(void *options, void *chunk, void *array);
void duckdb_destroy_error_data(void **data);
*/
import "C"

import (
	"iter"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	api "github.com/duckdb/duckdb-go-bindings"
)

// ArrowSchema describes the result with the types that DuckDB itself gives Arrow.
func (r *Rows) ArrowSchema() (*arrow.Schema, error) {
	if r.arrowSchema != nil {
		return r.arrowSchema, nil
	}
	err := r.session.do(func() (err error) {
		r.arrowSchema, err = r.session.arrowSchema(r.columns, func(i api.IdxT) api.LogicalType { return api.ColumnLogicalType(&r.result, i) })
		return err
	})
	return r.arrowSchema, err
}

// Arrow yields the rows in that schema, instead of Next. The caller releases
// each batch, and may keep it after the session has ended. Afterwards, see Err.
func (r *Rows) Arrow() iter.Seq[arrow.RecordBatch] {
	return func(yield func(arrow.RecordBatch) bool) {
		_, r.err = r.ArrowSchema()
		for r.err == nil && !r.ended {
			var rows arrow.RecordBatch
			r.err = r.session.do(func() (err error) {
				rows, err = r.fetchArrow()
				return err
			})
			if rows != nil && !yield(rows) {
				return
			}
		}
	}
}

func (r *Rows) fetchArrow() (arrow.RecordBatch, error) {
	chunk := api.FetchChunk(r.result)
	if r.ended = chunk.Ptr == nil; r.ended {
		return nil, resultError(&r.result)
	}
	defer api.DestroyDataChunk(&chunk)
	options := r.session.arrowOptions()
	defer api.DestroyArrowOptions(&options)
	array := C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowArray{})))
	defer C.free(array)
	if err := conversionError(C.duckdb_data_chunk_to_arrow(options.Ptr, chunk.Ptr, array)); err != nil {
		return nil, err
	}
	return cdata.ImportCRecordBatchWithSchema((*cdata.CArrowArray)(array), r.arrowSchema)
}

func (s *Session) arrowOptions() (options api.ArrowOptions) {
	api.ConnectionGetArrowOptions(s.conn, &options)
	return options
}

func (s *Session) arrowSchema(columns []Column, typeOf func(api.IdxT) api.LogicalType) (*arrow.Schema, error) {
	types, names := make([]unsafe.Pointer, len(columns)), make([]*C.char, len(columns))
	for i, column := range columns {
		logical := typeOf(api.IdxT(i))
		defer api.DestroyLogicalType(&logical)
		types[i], names[i] = logical.Ptr, C.CString(column.Name)
		defer C.free(unsafe.Pointer(names[i]))
	}
	options := s.arrowOptions()
	defer api.DestroyArrowOptions(&options)
	schema := C.calloc(1, C.size_t(unsafe.Sizeof(cdata.CArrowSchema{})))
	defer C.free(schema)
	defer cdata.ReleaseCArrowSchema((*cdata.CArrowSchema)(schema))
	if err := conversionError(C.duckdb_to_arrow_schema(options.Ptr, &types[0], &names[0], C.uint64_t(len(columns)), schema)); err != nil {
		return nil, err
	}
	return cdata.ImportCArrowSchema((*cdata.CArrowSchema)(schema))
}

// conversionError consumes what one of the two functions returned.
func conversionError(returned unsafe.Pointer) error {
	if returned == nil {
		return nil
	}
	data := api.ErrorData{Ptr: returned}
	defer C.duckdb_destroy_error_data(&returned) //nolint:gocritic // it objects to what cgo makes of this
	if !api.ErrorDataHasError(data) {
		return nil
	}
	return &duckError{ErrStatement, api.ErrorDataMessage(data)}
}
