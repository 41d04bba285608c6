// Package bench measures whole broker processes against the project's targets.
// It has only benchmarks, each of which is one run; docs/performance.md has the commands.
package bench
