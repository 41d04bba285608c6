//go:build !linux

package duck

func moveCeiling(int64) {}
