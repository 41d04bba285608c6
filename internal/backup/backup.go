// Package backup copies a running cluster to an archive, and an archive to a
// new cluster. A backup is every catalog key as of one moment, and the bytes of
// every file that those keys record.
//
// A broker's Source serves a snapshot and keeps its files from deletion. Take
// copies what the Archive lacks. Stored bytes never change, so that is the new
// files and the new ends of segments.
//
// An archive is a store. RUN is the id of the snapshot that wrote the file.
//
//	archive/CLUSTER.format-1   empty; whose backups these are
//	backups/NUMBER.RUN         empty, and written last: the backup is complete
//	manifests/RUN              the backup's files and their pieces, with checksums
//	keys/RUN                   the catalog
//	pieces/RUN.FILE.POSITION   bytes of a file, shared by the backups that need them
//	running/RUN                empty; the one run that may write
//	journal/RUN.N              the pieces that an unfinished run has made durable
//	sealed/KEYID               empty; a key that the other files may be sealed with
//
// Nothing is overwritten, so a crash damages no earlier backup. The next run
// takes over the pieces in the journal and deletes whatever else was left.
package backup

import (
	"crypto/rand"
	"fmt"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/penstock-io/penstock/internal/codec"
)

const (
	// format covers the archive's layout and files, and what a broker sends.
	format codec.Format = 1

	// parallelFiles is how many files are copied at once.
	parallelFiles = 8
)

// runID names a snapshot, and the run of Take that copies it. Ids sort by time.
type runID string

const runPattern = `\d{8}T\d{6}-[0-9a-f]{12}`

var (
	validRun     = regexp.MustCompile(`^` + runPattern + `$`)
	validCluster = regexp.MustCompile(`^[\w-]+$`)
)

func newRunID(now time.Time) runID {
	var random [6]byte
	rand.Read(random[:])
	return runID(fmt.Sprintf("%s-%x", now.UTC().Format("20060102T150405"), random))
}

// Info describes a backup.
type Info struct {
	Number  int       `json:"backup"`
	Cluster string    `json:"cluster"`
	Time    time.Time `json:"time"`    // of the snapshot, by the broker's clock
	Version string    `json:"version"` // the broker's
	Files   int       `json:"files"`
	// Bytes is the size of the files, and NewBytes how much of that this backup's run copied.
	Bytes    int64 `json:"bytes"`
	NewBytes int64 `json:"newBytes"`
}

// Progress counts bytes, for another goroutine to read.
type Progress struct{ Done, Total atomic.Int64 }

// Write counts p as done.
func (c *Progress) Write(p []byte) (int, error) {
	c.Done.Add(int64(len(p)))
	return len(p), nil
}
