package duck

/*
#cgo LDFLAGS: -Wl,--wrap=duckdb_je_malloc -Wl,--wrap=duckdb_je_realloc -Wl,--wrap=duckdb_je_free
#include <stdint.h>

void penstockMoveCeiling(int64_t bytes);
*/
import "C"

// moveCeiling changes how much all sessions together may allocate.
func moveCeiling(bytes int64) { C.penstockMoveCeiling(C.int64_t(bytes)) }
