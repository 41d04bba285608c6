// Package tables tests tables from the outside: through real brokers, alone and
// in a cluster, and against a plain expansion of the log.
package tables
