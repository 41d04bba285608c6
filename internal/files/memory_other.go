//go:build !linux

package files

import (
	"errors"
	"os"
)

var errNoMemoryFiles = errors.New("encrypted tables can be read only on Linux")

func createInMemory(string) (*os.File, error) { return nil, errNoMemoryFiles }

func freeze(*os.File) error { return errNoMemoryFiles }
