// Package cluster runs three broker processes on a real PostgreSQL, with MinIO
// or a shared directory, and puts them through faults while producers, consumers,
// transactions and queries run. Every operation goes into a history, as succeeded, failed or
// unknown, which is then checked against the log.
//
// A seed fixes the order of the faults, their victims and their variants. The
// scheduler still chooses the interleaving. A fault lasts until it is seen to
// have fired, and the next waits until every client is making progress again.
package cluster
