// Package doors tests Flight SQL, PostgreSQL's protocol and the Iceberg catalog
// through whole brokers, with Go's clients and psql. test/engines has other engines.
package doors
