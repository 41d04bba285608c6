package httpapi

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/penstock-io/penstock/internal/store"
)

// backupStallTimeout allows for a backup that is waiting for its destination.
const backupStallTimeout = 10 * time.Minute

// snapshot serves POST /v1/backup/snapshot. The response lasts as long as the backup.
func (a *api) snapshot(w http.ResponseWriter, r *http.Request) error {
	a.Guard.Changed(caller(r), "began a backup")
	return a.streamBytes(w, r, func(to io.Writer) error { return a.Backups.WriteSnapshot(r.Context(), to) })
}

// fileRange serves GET /v1/backup/files/{name...}?position=N&size=N.
func (a *api) fileRange(w http.ResponseWriter, r *http.Request) error {
	position, positionErr := strconv.ParseInt(r.URL.Query().Get("position"), 10, 64)
	size, sizeErr := strconv.ParseInt(r.URL.Query().Get("size"), 10, 64)
	if positionErr != nil || sizeErr != nil {
		return refuse(http.StatusBadRequest, "position and size must be numbers of bytes")
	}
	err := a.streamBytes(w, r, func(to io.Writer) error {
		return a.Backups.WriteRange(r.Context(), to, r.PathValue("name"), position, size)
	})
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, "the cluster's store does not have it, which can follow a broker's restart or a shortage of space; "+
			"run the backup again, and if this file is still missing, the cluster has lost it")
	}
	return err
}

// streamBytes streams a response that shows by its own framing whether it was cut short.
func (a *api) streamBytes(w http.ResponseWriter, r *http.Request, write func(io.Writer) error) error {
	out := newStream(r.Context(), w, "application/octet-stream")
	out.patience = backupStallTimeout
	defer out.close()
	err := write(out)
	if err == nil || !out.started {
		return err
	}
	if out.err == nil {
		a.classify(r, err)
	}
	return nil
}
