package storetest

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/penstock-io/penstock/internal/buffer"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
)

// Contract tests the promises of store.Store, and those of store.Directory or
// store.Objects where the store is one. open returns an empty store.
func Contract(t *testing.T, open func(*testing.T) store.Store) {
	run(t, open, map[string]func(*testing.T, store.Store){
		"a file reads back from any position": readsBack,
		"a read past the end is cut short":    readsPastTheEnd,
		"a file may be empty":                 emptyFile,
		"a file may be large":                 largeFile,
		"a missing file is ErrNotFound":       missingFile,
		"an error from fill is returned":      fillFails,
		"deleting twice is no error":          deletes,
		"a file is replaced whole or not":     replaces,
		"a listing has one folder's files":    lists,
		"free space is within the total":      space,
	})
	run(t, open, map[string]func(*testing.T, store.Directory){
		"a plain file lies at its path":       paths,
		"a segment is read while it is open":  openSegment,
		"a segment takes writes in any order": concurrentWrites,
		"a write may have many buffers":       manyBuffers,
		"a name cannot be used again":         namesAreUsedOnce,
	})
	run(t, open, map[string]func(*testing.T, store.Objects){
		"buffers of any length make one file": putsBuffers,
	})
}

// run runs the tests if the store is of their kind.
func run[S store.Store](t *testing.T, open func(*testing.T) store.Store, tests map[string]func(*testing.T, S)) {
	if _, is := open(t).(S); is {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) { test(t, open(t).(S)) })
		}
	}
}

// Noise returns size bytes that depend only on the size, aligned for a segment.
// They last as long as the test.
func Noise(t testing.TB, size int) []byte {
	pool := buffer.NewPool(buffer.PageBytes, func() bool { return false })
	b := pool.Take(size)
	t.Cleanup(func() {
		b.Release()
		pool.Close()
	})
	random := rand.New(rand.NewPCG(1, uint64(size)))
	for i := range b.Bytes {
		b.Bytes[i] = byte(random.Uint32())
	}
	return b.Bytes
}

// Fill returns the function with which Put writes data.
func Fill(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// ReadAll returns a file's bytes from a position to its end.
func ReadAll(t testing.TB, s store.Store, name string, position int64) []byte {
	t.Helper()
	file, err := s.Open(t.Context(), name, position)
	check.OK(t, err)
	defer file.Close()
	data, err := io.ReadAll(file)
	check.OK(t, err)
	return data
}

// Sizes lists a folder.
func Sizes(t testing.TB, s store.Store, folder string) map[string]int64 {
	t.Helper()
	sizes := map[string]int64{}
	for info, err := range s.List(t.Context(), folder) {
		check.OK(t, err)
		sizes[info.Name] = info.Size
	}
	return sizes
}

func sameBytes(t *testing.T, got, want []byte) {
	t.Helper()
	if !bytes.Equal(got, want) {
		t.Fatalf("read %d bytes that are not the %d written", len(got), len(want))
	}
}

func readsBack(t *testing.T, s store.Store) {
	data := Noise(t, 1<<20+17)
	check.OK(t, s.Put(t.Context(), "a/b/c", Fill(data)))
	for _, position := range []int{0, 1, store.Alignment, len(data) - 1, len(data)} {
		sameBytes(t, ReadAll(t, s, "a/b/c", int64(position)), data[position:])
	}
	for _, part := range []span{{0, 1}, {3, 5000}, {store.Alignment, 1 << 20}, {0, int64(len(data))}} {
		p := Noise(t, int(part.end-part.start))
		clear(p)
		n, err := s.ReadAt(t.Context(), "a/b/c", p, part.start)
		check.OK(t, err)
		sameBytes(t, p[:n], data[part.start:part.end])
	}
}

func readsPastTheEnd(t *testing.T, s store.Store) {
	data := Noise(t, 3*store.Alignment+17)
	check.OK(t, s.Put(t.Context(), "a/b", Fill(data)))
	for _, size := range []int{len(data) + 1, 1 << 20} { // the second suits direct I/O
		for _, position := range []int{0, store.Alignment, len(data), 1 << 20} {
			p := Noise(t, size)
			n, err := s.ReadAt(t.Context(), "a/b", p, int64(position))
			check.Is(t, err, io.EOF)
			sameBytes(t, p[:n], data[min(position, len(data)):])
		}
	}
}

func emptyFile(t *testing.T, s store.Store) {
	check.OK(t, s.Put(t.Context(), "a/b", Fill(nil)))
	sameBytes(t, ReadAll(t, s, "a/b", 0), nil)
	check.Same(t, "files", Sizes(t, s, "a"), map[string]int64{"a/b": 0})
}

func largeFile(t *testing.T, s store.Store) {
	data := Noise(t, 17<<20+5)
	check.OK(t, s.Put(t.Context(), "a/b", func(w io.Writer) error {
		for piece := range slices.Chunk(data, 100_003) {
			if _, err := w.Write(piece); err != nil {
				return err
			}
		}
		return nil
	}))
	sameBytes(t, ReadAll(t, s, "a/b", 0), data)
}

func missingFile(t *testing.T, s store.Store) {
	_, err := s.Open(t.Context(), "a/b", 0)
	check.Is(t, err, store.ErrNotFound)
	_, err = s.ReadAt(t.Context(), "a/b", make([]byte, 1), 0)
	check.Is(t, err, store.ErrNotFound)
}

func fillFails(t *testing.T, s store.Store) {
	own := errors.New("nothing to write")
	check.Is(t, s.Put(t.Context(), "a/b", func(io.Writer) error { return own }), own)
	check.OK(t, s.Delete(t.Context(), "a/b"))
	check.Same(t, "files", Sizes(t, s, "a"), map[string]int64{})
}

func deletes(t *testing.T, s store.Store) {
	check.OK(t, s.Put(t.Context(), "a/b", Fill([]byte("x"))))
	check.OK(t, s.Delete(t.Context(), "a/b"))
	check.OK(t, s.Delete(t.Context(), "a/b"))
	missingFile(t, s)
}

func replaces(t *testing.T, s store.Store) {
	check.OK(t, s.Put(t.Context(), "a/b", Fill([]byte("first"))))
	own := errors.New("no more to write")
	check.Is(t, s.Replace(t.Context(), "a/b", func(w io.Writer) error { return errors.Join(Fill(Noise(t, 1<<20))(w), own) }), own)
	sameBytes(t, ReadAll(t, s, "a/b", 0), []byte("first"))
	check.OK(t, s.Replace(t.Context(), "a/b", Fill([]byte("second"))))
	sameBytes(t, ReadAll(t, s, "a/b", 0), []byte("second"))
	check.Same(t, "files", Sizes(t, s, "a"), map[string]int64{"a/b": 6})
}

func lists(t *testing.T, s store.Store) {
	for _, name := range []string{"a/1", "a/22", "a/deeper/3", "ab/4"} {
		check.OK(t, s.Put(t.Context(), name, Fill([]byte(name))))
	}
	check.Same(t, "files", Sizes(t, s, "a"), map[string]int64{"a/1": 3, "a/22": 4})
	check.Same(t, "files of a missing folder", Sizes(t, s, "none"), map[string]int64{})
	for _, err := range s.List(t.Context(), "a") {
		check.OK(t, err)
		break // an iterator that went on would panic
	}
}

func space(t *testing.T, s store.Store) {
	found, err := s.Space()
	check.OK(t, err)
	if found.FreeBytes < 0 || found.FreeBytes > found.TotalBytes {
		t.Errorf("got %+v", found)
	}
}

func paths(t *testing.T, d store.Directory) {
	check.OK(t, d.Put(t.Context(), "a/b", Fill([]byte("x"))))
	check.Equal(t, "readable by its path", string(check.Must(os.ReadFile(d.Path("a/b")))) == "x", !d.Sealed())
}

func openSegment(t *testing.T, d store.Directory) {
	data := Noise(t, 2*d.BlockBytes())
	s := check.Must(d.CreateSegment(t.Context(), "log/a", 1<<20))
	for at := 0; at < len(data); at += d.BlockBytes() {
		end := at + d.BlockBytes()
		check.OK(t, s.WriteAt([][]byte{data[at:end]}, int64(at)))
		check.OK(t, s.Sync())
		p := make([]byte, end)
		check.Must(d.ReadAt(t.Context(), "log/a", p, 0))
		sameBytes(t, p, data[:end])
	}
	check.OK(t, s.Close(int64(len(data))))
	check.Same(t, "sizes once closed", Sizes(t, d, "log"), map[string]int64{"log/a": int64(len(data))})
}

func concurrentWrites(t *testing.T, d store.Directory) {
	data := Noise(t, 16*d.BlockBytes())
	s := check.Must(d.CreateSegment(t.Context(), "log/a", int64(len(data)/2))) // it outgrows the hint
	var writers sync.WaitGroup
	for end := len(data); end > 0; end -= d.BlockBytes() {
		writers.Go(func() {
			start := end - d.BlockBytes()
			if err := errors.Join(s.WriteAt([][]byte{data[start:end]}, int64(start)), s.Sync()); err != nil {
				t.Error(err)
			}
		})
	}
	writers.Wait()
	check.OK(t, s.Close(int64(len(data))))
	sameBytes(t, ReadAll(t, d, "log/a", 0), data)
}

func manyBuffers(t *testing.T, d store.Directory) {
	data := Noise(t, 1100*d.BlockBytes()) // more than one system call takes
	s := check.Must(d.CreateSegment(t.Context(), "log/a", 0))
	check.OK(t, s.WriteAt(slices.Collect(slices.Chunk(data, d.BlockBytes())), 0))
	check.OK(t, s.Close(int64(len(data))))
	sameBytes(t, ReadAll(t, d, "log/a", 0), data)
}

func namesAreUsedOnce(t *testing.T, d store.Directory) {
	check.OK(t, d.Put(t.Context(), "a/b", Fill([]byte("first"))))
	check.Is(t, d.Put(t.Context(), "a/b", Fill([]byte("second"))), os.ErrExist)
	_, err := d.CreateSegment(t.Context(), "a/b", 0)
	check.Is(t, err, os.ErrExist)
	sameBytes(t, ReadAll(t, d, "a/b", 0), []byte("first"))
}

func putsBuffers(t *testing.T, o store.Objects) {
	data := Noise(t, 100_000)
	check.OK(t, o.PutBuffers(t.Context(), "a/b", [][]byte{nil, data[:1], data[1:70_000], {}, data[70_000:], nil}))
	sameBytes(t, ReadAll(t, o, "a/b", 0), data)
	check.OK(t, o.PutBuffers(t.Context(), "a/empty", nil))
	check.Same(t, "files", Sizes(t, o, "a"), map[string]int64{"a/b": 100_000, "a/empty": 0})
}
