// Package formats opens data folders that released brokers left when they were killed.
//
// Each archive in testdata is named for its format version, and is never made again. To add one for a new version,
// or for a new part of what is stored:
//
//	make build && go test ./test/formats -run xxx -bench Record -broker ../../penstock -archive testdata/2.tar.gz
package formats
