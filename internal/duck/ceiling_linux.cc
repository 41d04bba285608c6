// Counts the large blocks that DuckDB allocates, and refuses one that would take
// them past a ceiling. DuckDB reports the refusal as running out of memory.
//
// Small blocks are neither counted nor refused: destructors allocate those, and
// an exception there would end the process. Whatever holds many of them sits in
// an array or an arena that grows by large ones.

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <malloc.h>
#include <new>

namespace {

constexpr size_t large_bytes = 64 << 10;

std::atomic<int64_t> ceiling{0}; // zero for none
std::atomic<int64_t> held{0};

int64_t counted(size_t bytes) { return bytes >= large_bytes ? int64_t(bytes) : 0; }

void count(int64_t bytes) {
	if (bytes != 0) {
		held += bytes;
	}
}

// within_ceiling calls allocate, unless that many bytes would not fit. They are
// counted meanwhile, so that two threads cannot both take the last room.
template <class Allocate, class Measure>
void *within_ceiling(size_t bytes, Allocate allocate, Measure measure) {
	int64_t wanted = counted(bytes);
	if (bytes > INT64_MAX / 1024) {
		return nullptr;
	}
	if (wanted > 0) {
		int64_t limit = ceiling, total = held += wanted;
		if (limit > 0 && total > limit) {
			held -= wanted;
			return nullptr;
		}
	}
	void *block = allocate();
	count((block ? counted(measure(block)) : 0) - wanted);
	return block;
}

} // namespace

// DuckDB's buffers, vectors and strings come from its own copy of jemalloc. The
// linker sends its calls to the __wrap_ functions.
extern "C" {

void penstockMoveCeiling(int64_t bytes) { ceiling += bytes; }

size_t duckdb_je_malloc_usable_size(void *block);
void *__real_duckdb_je_malloc(size_t bytes);
void *__real_duckdb_je_realloc(void *block, size_t bytes);
void __real_duckdb_je_free(void *block);

void *__wrap_duckdb_je_malloc(size_t bytes) {
	return within_ceiling(bytes, [=] { return __real_duckdb_je_malloc(bytes); }, duckdb_je_malloc_usable_size);
}

void *__wrap_duckdb_je_realloc(void *old, size_t bytes) {
	int64_t before = counted(duckdb_je_malloc_usable_size(old));
	void *block = within_ceiling(bytes, [=] { return __real_duckdb_je_realloc(old, bytes); }, duckdb_je_malloc_usable_size);
	if (block || bytes == 0) {
		count(-before);
	}
	return block;
}

void __wrap_duckdb_je_free(void *block) {
	count(-counted(duckdb_je_malloc_usable_size(block)));
	__real_duckdb_je_free(block);
}

} // extern "C"

// The rest comes from new. DuckDB is the only C++ in the program, and the array
// and nothrow forms call these.

void *operator new(size_t bytes) {
	if (void *block = within_ceiling(bytes, [=] { return malloc(bytes ? bytes : 1); }, malloc_usable_size)) {
		return block;
	}
	throw std::bad_alloc();
}

void operator delete(void *block) noexcept {
	count(-counted(malloc_usable_size(block)));
	free(block);
}

void operator delete(void *block, size_t) noexcept { operator delete(block); }
