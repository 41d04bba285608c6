// Package store defines where Penstock keeps bytes: named files that never
// change once written. A file counts only when the catalog records it, so
// whatever a crash leaves half written is garbage that nothing points to.
package store

import (
	"context"
	"errors"
	"io"
	"iter"
)

// Alignment is the unit of direct I/O. Writes to a plain segment are multiples
// of it in address, position and length, and reads are cheapest when they are too.
const Alignment = 4096

var (
	// ErrNotFound means that no file has the name.
	ErrNotFound = errors.New("no such file in the store")
	// ErrFull means that there is no room for a write.
	ErrFull = errors.New("the store is full")
)

// Store is safe for concurrent use. Names are slash-separated.
type Store interface {
	// Put streams a new file from fill, and returns once it is durable. After
	// an error some or all of the file may exist.
	Put(ctx context.Context, name string, fill func(io.Writer) error) error
	// Replace is Put for a file that exists, which stays whole until the new one
	// takes its place. It is only for storing the same contents in another form.
	Replace(ctx context.Context, name string, fill func(io.Writer) error) error
	// Open streams a file from a position to its end.
	Open(ctx context.Context, name string, position int64) (io.ReadCloser, error)
	// ReadAt fills p from a position. Where the file ends first, it returns
	// the count read and io.EOF.
	ReadAt(ctx context.Context, name string, p []byte, position int64) (int, error)
	// Delete removes a file. One that is already gone is no error.
	Delete(ctx context.Context, name string) error
	// List yields the files in a folder, in no particular order.
	List(ctx context.Context, folder string) iter.Seq2[Info, error]
	// Space says how much room there is.
	Space() (Space, error)
	// Sealed reports whether files are encrypted on their way in, so that they
	// can be read only through this store, and not by their paths or URLs.
	Sealed() bool
	// String names the store for people.
	String() string
}

// Info describes a file.
type Info struct {
	Name string
	Size int64
}

// Space is a store's capacity. It is zero for a store with no limit.
type Space struct {
	FreeBytes, TotalBytes int64
}

// Directory is a store on a file system, whose files can grow and be opened by path.
type Directory interface {
	Store
	// CreateSegment durably creates an empty file that will grow to about sizeHint.
	CreateSegment(ctx context.Context, name string, sizeHint int64) (Segment, error)
	// BlockBytes returns the unit of a segment's writes: Alignment, less what a
	// sealed store keeps of each block for itself.
	BlockBytes() int
	// Path returns where a file, or a folder, lies.
	Path(name string) string
}

// Gatherer is a store with a quicker way than ReadAt to do many aligned reads.
type Gatherer interface {
	// Gather does what it can of the reads, those of one file being together.
	// It leaves to ReadAt the rest, and so the reporting of every failure.
	Gather(reads []Read)
}

// Read is a range of a file for a Gatherer to read.
type Read struct {
	Name     string
	Position int64
	Into     []byte
	Done     bool // all of Into has been filled
}

// Objects is a store whose files appear whole, and cost a request each to write.
type Objects interface {
	Store
	// PutBuffers makes a file of the buffers, one after another, in one
	// request, and returns once it is durable. The buffers need no alignment
	// and are not used after it returns. After an error the file may exist, or
	// appear a little later.
	PutBuffers(ctx context.Context, name string, buffers [][]byte) error
}

// Segment is a file being filled. Each of its bytes is written once. Writes
// and syncs may run concurrently.
type Segment interface {
	// WriteAt writes the buffers one after another from the start of a block.
	// They must be aligned unless the store is sealed.
	WriteAt(buffers [][]byte, position int64) error
	// Sync makes the finished writes durable. After one failure every later
	// call fails, since the kernel reports a lost write only once.
	Sync() error
	// Close gives back any space reserved past size.
	Close(size int64) error
}
