package seal_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/codec"
	"github.com/penstock-io/penstock/internal/seal"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

func TestStoreContractOnADirectory(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store { return sealed(keys(oldKey), storetest.New(t)) })
}

func TestAnyRangeOfAnyWriteReadsBack(t *testing.T) {
	random, noise := rand.New(rand.NewPCG(1, 2)), storetest.Noise(t, 9<<20)
	d := sealed(keys(oldKey), storetest.New(t))
	for _, size := range []int{1, plainBytes - 1, plainBytes, plainBytes + 1, 64 * plainBytes, 256*plainBytes + 1, len(noise)} {
		data := noise[:size]
		var pieces [][]byte
		for rest := data; len(rest) > 0; {
			n := min(len(rest), random.IntN(3*plainBytes))
			pieces, rest = append(pieces, rest[:n]), rest[n:]
		}
		check.OK(t, d.Put(t.Context(), "a/file", storetest.Fill(data)))
		check.Equal(t, "size", storetest.Sizes(t, d, "a")["a/file"], int64(size))
		segment := check.Must(d.CreateSegment(t.Context(), "a/segment", 0))
		check.OK(t, errors.Join(segment.WriteAt(pieces, 0), segment.Close(int64(size))))
		for _, name := range []string{"a/file", "a/segment"} {
			for from, to, try := 0, size, 0; try < 10; try++ {
				p := make([]byte, to-from)
				check.Must(d.ReadAt(t.Context(), name, p, int64(from)))
				sameBytes(t, p, data[from:to])
				sameBytes(t, storetest.ReadAll(t, d, name, int64(from))[:size-from], data[from:])
				from = random.IntN(size)
				to = from + 1 + random.IntN(size-from)
			}
			check.OK(t, d.Delete(t.Context(), name))
		}
	}
}

func TestTamperingIsRefused(t *testing.T) {
	beneath, data := storetest.New(t), storetest.Noise(t, 3*plainBytes+100)
	d := sealed(keys(oldKey), beneath)
	write := func(name string) []byte {
		check.OK(t, errors.Join(d.Delete(t.Context(), name), d.Put(t.Context(), name, storetest.Fill(data))))
		return stored(beneath, name)
	}
	other, earlier, sound := write("a/other"), write("a/b"), write("a/b")
	chunk := func(file []byte, i int) []byte { return file[i*chunkBytes : min(len(file), (i+1)*chunkBytes)] }
	withSecond := func(second []byte) []byte { return slices.Concat(chunk(sound, 0), second, sound[2*chunkBytes:]) }
	flipped := func(at int) []byte {
		changed := slices.Clone(sound)
		changed[at] ^= 1
		return changed
	}
	for name, tampered := range map[string][]byte{
		"a changed format":             flipped(0),
		"a changed salt":               flipped(10),
		"a changed key in later chunk": flipped(chunkBytes + 3),
		"a changed write number":       flipped(headerBytes - 1),
		"a changed byte":               flipped(chunkBytes + 500),
		"a changed tag":                flipped(len(sound) - 1),
		"swapped chunks":               slices.Concat(chunk(sound, 1), chunk(sound, 0), sound[2*chunkBytes:]),
		"a dropped chunk":              withSecond(nil),
		"a zeroed chunk":               withSecond(make([]byte, chunkBytes)),
		"another file's chunk":         withSecond(chunk(other, 1)),
		"an earlier file's chunk":      withSecond(chunk(earlier, 1)),
		"another file":                 other,
		"a chunk cut short":            sound[:len(sound)-1],
		"a chunk cut in its header":    sound[:3*chunkBytes+5],
		"plain bytes":                  data,
	} {
		t.Run(name, func(t *testing.T) {
			overwrite(t, beneath, "a/b", tampered)
			_, err := d.ReadAt(t.Context(), "a/b", make([]byte, len(data)), 0)
			check.Is(t, err, codec.ErrDamaged)
			file := check.Must(d.Open(t.Context(), "a/b", 0))
			defer file.Close()
			before, err := io.ReadAll(file)
			check.Is(t, err, codec.ErrDamaged)
			sameBytes(t, before, data[:len(before)])
		})
	}
}

func TestTheSameBytesInTheSamePlaceAreNeverSealedAlike(t *testing.T) {
	beneath, zeros, seen := storetest.New(t), make([]byte, 2*plainBytes), map[string]bool{}
	for range 2 { // as after a restore, which uses the name again
		segment := check.Must(sealed(keys(oldKey), beneath).CreateSegment(t.Context(), "log/a", 0))
		for range 2 { // as in a retry
			check.OK(t, segment.WriteAt([][]byte{zeros}, 0))
			for chunk := range slices.Chunk(stored(beneath, "log/a"), chunkBytes) {
				seen[string(chunk[headerBytes:][:plainBytes])] = true
			}
		}
		check.OK(t, errors.Join(segment.Close(0), beneath.Delete(t.Context(), "log/a")))
	}
	check.Equal(t, "different key streams", len(seen), 8)
}

func TestAPowerLossSparesWhatWasSynced(t *testing.T) {
	const flushBytes, flushes = 3 * plainBytes, 8
	data, lost := storetest.Noise(t, flushes*flushBytes), 0
	for seed := range uint64(10) {
		beneath := storetest.New(t)
		faulty := storetest.NewFaulty(beneath)
		segment := check.Must(sealed(keys(oldKey), faulty).CreateSegment(t.Context(), "log/a", 1<<20))
		for i := range flushes {
			check.OK(t, segment.WriteAt([][]byte{data[i*flushBytes:][:flushBytes]}, int64(i*flushBytes)))
			if i == flushes/2-1 {
				check.OK(t, segment.Sync())
			}
		}
		check.OK(t, faulty.PowerLoss(rand.New(rand.NewPCG(seed, 0))))
		check.Is(t, segment.Close(0), storetest.ErrPowerLoss)

		d, synced := sealed(keys(oldKey), beneath), make([]byte, len(data)/2)
		check.Must(d.ReadAt(t.Context(), "log/a", synced, 0))
		sameBytes(t, synced, data[:len(synced)])
		whole := check.Must(seal.OpenSegment(t.Context(), d, "log/a", 0))
		all := check.Must(io.ReadAll(whole))
		check.OK(t, whole.Close())
		check.Equal(t, "size", int64(len(all)), storetest.Sizes(t, d, "log")["log/a"])
		for at := 0; at < len(data); at += plainBytes {
			if block := all[at:][:plainBytes]; !bytes.Equal(block, data[at:][:plainBytes]) {
				check.Equal(t, "a lost block was synced", at < len(synced), false)
				sameBytes(t, block, make([]byte, plainBytes))
				lost++
			}
		}
	}
	check.Equal(t, "some blocks were lost", lost > 0, true)
}

func TestAMissingKeyIsNotTakenForAGap(t *testing.T) {
	beneath := storetest.New(t)
	check.OK(t, sealed(keys(oldKey), beneath).Put(t.Context(), "log/a", storetest.Fill([]byte("x"))))
	file := check.Must(seal.OpenSegment(t.Context(), sealed(keys(newKey), beneath), "log/a", 0))
	defer file.Close()
	_, err := io.ReadAll(file)
	check.Is(t, err, seal.ErrMissingKey)
}

func TestAFlushAllocatesNothingMore(t *testing.T) {
	beneath, flush := storetest.New(t), [][]byte{storetest.Noise(t, 16*chunkBytes)}
	allocations := func(d store.Directory, name string) float64 {
		segment := check.Must(d.CreateSegment(t.Context(), name, 1<<20))
		defer segment.Close(0)
		return testing.AllocsPerRun(200, func() { check.OK(t, segment.WriteAt(flush, 0)) })
	}
	check.Equal(t, "allocations", allocations(sealed(keys(oldKey), beneath), "log/a"), allocations(beneath, "log/b"))
}

func TestTheFirstFormatStaysReadable(t *testing.T) {
	folder := t.TempDir()
	check.OK(t, os.CopyFS(folder, os.DirFS("testdata/format-1")))
	d := sealed(keys(oldKey), check.Must(dir.Open(folder)))
	sameBytes(t, storetest.ReadAll(t, d, "log/sample", 0), bytes.Repeat([]byte("penstock "), 500))
	c := catalogtest.New(t)
	put(t, c, "sample", stored(d, "catalog-value"))
	sameBytes(t, value(t, keys(oldKey).Catalog(c), "sample"), []byte("penstock"))
}

func TestScratchReadsBackFromAnyPosition(t *testing.T) {
	folder, data := t.TempDir(), storetest.Noise(t, 600_000)
	s := check.Must(seal.NewScratch(folder))
	defer s.Close()
	check.Must(s.WriteAt(data[77:], 77))
	check.Must(s.WriteAt(data[:77], 0))
	for _, from := range []int{0, 1, 16, 77, 300_003} {
		sameBytes(t, check.Must(io.ReadAll(io.NewSectionReader(s, int64(from), 1<<20))), data[from:])
	}
	check.Equal(t, "names in its folder", len(check.Must(os.ReadDir(folder))), 0)
}
