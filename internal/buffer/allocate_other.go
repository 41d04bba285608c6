//go:build !linux

package buffer

import "os"

func allocate(file *os.File, size int64) error { return file.Truncate(size) }
