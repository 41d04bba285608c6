//go:build !linux

package dir

import "os"

func setDirect(*os.File, bool) bool { return false }

func inMemory(*os.File) bool { return false }

func preallocate(*os.File, int64) {}

func syncData(f *os.File) error { return f.Sync() }

func writeAt(f *os.File, buffers [][]byte, position int64) error {
	for _, b := range buffers {
		if _, err := f.WriteAt(b, position); err != nil {
			return err
		}
		position += int64(len(b))
	}
	return nil
}
