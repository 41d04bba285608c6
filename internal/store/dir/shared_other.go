//go:build !linux

package dir

import "os"

// isShared knows only Linux's mounts. Elsewhere, opening each file afresh is all that is done.
func isShared(string) bool { return false }

func freshSize(file string) (int64, error) { return cachedSize(file) }

func dropPages(*os.File, int64, int64) {}
