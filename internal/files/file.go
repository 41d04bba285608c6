// Package files knows every file in the store and how much of it is live.
//
// Each run of a broker is a writer, with a catalog record that all its commits
// check and advance. That record settles a commit whose reply was lost, and
// lets others fence the writer before they delete what it left uncommitted.
// A file whose last live byte goes is deleted once no pin can still see it.
//
// Catalog keys:
//
//	f/identity     the cluster's id, which the store carries too
//	f/last-writer  the last writer id given out
//	f/writer/ID    a writer's record
//	f/live/ID      a file's Usage
//	f/dead/ID      a file that awaits deletion
//	f/behind       present while the catalog is known to be older than the store
//	f/restored/    the files that an unfinished restore has written
package files

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
)

// WriterID numbers the runs of a cluster's brokers, from 1.
type WriterID uint32

// Turn counts a writer's commits.
type Turn uint64

// filesPerTurn is how many files a writer can start between two commits.
const filesPerTurn = 1 << 8

// ID names a file. It also says which of its writer's commits came before the
// file, so the store itself shows when the catalog has lost commits.
type ID struct {
	Writer WriterID
	Serial uint64
}

func (id ID) turn() Turn { return Turn(id.Serial / filesPerTurn) }

// Compare orders ids by writer, and one writer's by age.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.Writer, other.Writer), cmp.Compare(id.Serial, other.Serial))
}

// String sorts as Compare does.
func (id ID) String() string { return fmt.Sprintf("%08x-%016x", uint32(id.Writer), id.Serial) }

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) error {
	before, after, _ := strings.Cut(string(text), "-")
	writer, writerErr := strconv.ParseUint(before, 16, 32)
	serial, serialErr := strconv.ParseUint(after, 16, 64)
	*id = ID{WriterID(writer), serial}
	if writerErr != nil || serialErr != nil || id.String() != string(text) {
		return fmt.Errorf("%q is not a file id", text)
	}
	return nil
}

// Kind says what a file holds.
type Kind uint8

// The kinds. Their numbers are stored.
const (
	Segment  Kind = iota + 1 // record batches
	Index                    // the log's folded extents
	Table                    // Parquet
	Manifest                 // an Iceberg manifest, or a list of them
	Metadata                 // an Iceberg table's JSON
)

var places = map[Kind]struct{ folder, extension string }{
	Segment:  {"log", ".segment"},
	Index:    {"index", ".index"},
	Table:    {"tables", ".parquet"},
	Manifest: {"manifests", ".avro"},
	Metadata: {"metadata", ".metadata.json"},
}

// Folders returns the store's folders whose files are not empty.
func Folders() (folders []string) {
	for _, place := range places {
		folders = append(folders, place.folder)
	}
	return folders
}

// Name returns a file's name in the store.
func (k Kind) Name(id ID) string { return places[k].folder + "/" + id.String() + places[k].extension }

// parseName is the reverse of Name. It refuses any file that we did not name.
func (k Kind) parseName(name string) (id ID, ours bool) {
	text, found := strings.CutSuffix(path.Base(name), places[k].extension)
	return id, found && id.UnmarshalText([]byte(text)) == nil
}

// Has reports whether name is exactly what Name returns for some file of the kind.
func (k Kind) Has(name string) bool {
	id, ours := k.parseName(name)
	return ours && k.Name(id) == name
}

// IsName reports whether name is exactly what Name returns for some file.
func IsName(name string) bool {
	for kind := range places {
		if kind.Has(name) {
			return true
		}
	}
	return false
}

// File is a finished file.
type File struct {
	ID       ID     `json:"id"`
	Kind     Kind   `json:"kind"`
	Size     int64  `json:"size"`
	Checksum uint32 `json:"checksum"` // CRC-32C of the whole
}

// Name returns the file's name in the store.
func (f File) Name() string { return f.Kind.Name(f.ID) }
