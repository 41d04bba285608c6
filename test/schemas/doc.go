// Package schemas holds tests that take messages from Confluent's serializers,
// through a whole server and its registry, to SQL.
package schemas
