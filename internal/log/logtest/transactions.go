package logtest

import (
	"time"

	"github.com/penstock-io/penstock/internal/batch"
	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/files"
	"github.com/penstock-io/penstock/internal/log"
	"github.com/penstock-io/penstock/internal/topic"
)

// Producer writes transactions to one partition, with no coordinator.
type Producer struct {
	To        *topic.Topic
	Partition int32
	batch.Origin
}

// Send appends records to the producer's transaction, beginning one if need be, and returns the offset of the first.
func (e *Env) Send(p *Producer, records ...batch.Record) log.Offset {
	e.t.Helper()
	names := []log.Partition{{Topic: p.To.ID, Index: p.Partition}}
	check.OK(e.t, e.Log.Begin(e.t.Context(), names, p.ProducerID, p.Epoch, nil, func(catalog.Reader, *files.Change) error { return nil }))
	w := e.Write(p.To, p.Partition, batch.Build(p.Origin, records...).InTransaction())
	check.OK(e.t, w.Err)
	p.Sequence += int32(len(records))
	return w.Base
}

// End appends the producer's marker.
func (e *Env) End(p *Producer, commit bool) {
	e.t.Helper()
	check.OK(e.t, e.Write(p.To, p.Partition, batch.Marker(p.ProducerID, p.Epoch, commit, time.Now().UnixMilli())).Err)
}
