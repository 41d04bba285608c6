package dir_test

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/store"
	"github.com/penstock-io/penstock/internal/store/dir"
	"github.com/penstock-io/penstock/internal/store/storetest"
)

const block = store.Alignment

func TestContract(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store {
		return check.Must(dir.Open(filepath.Join(t.TempDir(), "not", "yet", "made")))
	})
}

func TestAFileCannotBeAStore(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check.OK(t, os.WriteFile(file, nil, 0o600))
	_, err := dir.Open(file)
	check.Is(t, err, syscall.ENOTDIR)
}

func TestContractOnASharedMount(t *testing.T) {
	storetest.Contract(t, func(t *testing.T) store.Store { return check.Must(dir.Open(t.TempDir())).AsShared() })
}

// To try a real export, mount it twice with separate caches (nosharecache), and
// list the mounts: PENSTOCK_TEST_MOUNTS=/mnt/a:/mnt/b.
func TestTwoMachinesShareADirectory(t *testing.T) {
	mounts := filepath.SplitList(os.Getenv("PENSTOCK_TEST_MOUNTS"))
	if len(mounts) == 0 {
		root := t.TempDir()
		shareADirectory(t, check.Must(dir.Open(root)).AsShared(), check.Must(dir.Open(root)).AsShared())
		return
	}
	name := "penstock-test-" + rand.Text()
	writer := check.Must(dir.Open(filepath.Join(mounts[0], name)))
	t.Cleanup(func() { check.OK(t, os.RemoveAll(writer.Path(""))) })
	shareADirectory(t, writer, check.Must(dir.Open(filepath.Join(mounts[1], name))))
}

// shareADirectory has the reader look at everything just before the writer changes it.
func shareADirectory(t *testing.T, writer, reader *dir.Store) {
	const name = "log/a"
	_, err := reader.ReadAt(t.Context(), name, make([]byte, 1), 0)
	check.Is(t, err, store.ErrNotFound)
	check.Same(t, "files at first", storetest.Sizes(t, reader, "log"), map[string]int64{})

	data := storetest.Noise(t, 16*block)
	segment := check.Must(writer.CreateSegment(t.Context(), name, 8*block)) // it is filled, and then grows
	for at := 0; at < len(data); at += block {
		check.OK(t, segment.WriteAt([][]byte{data[at : at+block]}, int64(at)))
		check.OK(t, segment.Sync())
		got := make([]byte, 100)
		_, err := reader.ReadAt(t.Context(), name, got, int64(at+7))
		check.OK(t, err)
		check.Equal(t, "a fresh write is read", bytes.Equal(got, data[at+7:at+107]), true)
		check.Equal(t, "it is streamed", bytes.HasPrefix(storetest.ReadAll(t, reader, name, 0), data[:at+block]), true)
	}
	check.OK(t, segment.Close(15*block))
	check.Same(t, "files once closed", storetest.Sizes(t, reader, "log"), map[string]int64{name: 15 * block})

	stream := check.Must(reader.Open(t.Context(), name, 0))
	defer stream.Close()
	check.OK(t, writer.Delete(t.Context(), name))
	_, err = io.ReadAll(stream)
	check.Is(t, err, store.ErrNotFound)
	check.OK(t, reader.Delete(t.Context(), name))
	check.Same(t, "files at last", storetest.Sizes(t, reader, "log"), map[string]int64{})
}
