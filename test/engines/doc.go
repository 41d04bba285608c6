//go:build engines

// Package engines checks that Python, Trino, Spark and the SQL drivers see what `penstock sql`
// does, on a directory store and on S3. `make engines` installs them and runs it.
//
// If PENSTOCK_TEST_DATA names a folder, each JSON Lines file there is checked as a table too.
package engines
