package httpapi

import (
	"net/http"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/log"
)

// measureLoss serves GET /v1/cluster/loss.
func (a *api) measureLoss(w http.ResponseWriter, r *http.Request) error {
	loss, err := a.Files.MeasureLoss(r.Context())
	if err == nil {
		reply(w, http.StatusOK, loss)
	}
	return err
}

// acceptLoss serves POST /v1/cluster/accept-loss.
func (a *api) acceptLoss(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	loss, err := a.Files.AcceptLoss(ctx, func(reader catalog.Reader, b *catalog.Batch) error { return log.SkipProducerIDs(ctx, reader, b) })
	if err == nil {
		a.Guard.Changed(caller(r), "accepted a loss of data")
		reply(w, http.StatusOK, loss)
	}
	return err
}
