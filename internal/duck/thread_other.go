//go:build !linux

package duck

// Elsewhere a nice value belongs to the whole process, so only the number of
// threads bounds a query's share of the machine.

func onMainThread() bool { return false }

func lowerPriority() {}
