// Package stage builds a pipeline's stages from its file, with a file here for
// each kind. The stages only translate: the work is done by the packages beside this one.
package stage

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/pipeline/crypt"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/source"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

const (
	usualBatchRecords = 512
	// expandingBatchRecords bounds the memory of a batch in which every record may grow to a limit.
	expandingBatchRecords = 32
)

// Setting is what the stages need to know of the rest of the pipeline.
type Setting struct {
	Keys       []crypt.Key
	Workers    int
	ReadsFiles bool
	// Commits is true for a source that takes a record for done once its batch is, so no stage may hold data back.
	Commits bool
}

// Plan is the stages, and what the rest of the pipeline needs to know of them.
type Plan struct {
	Setting
	Stages       []engine.Stage
	BatchRecords int
	// Topics are those that stages route to. With RoutesAll, no record is left for the pipeline's own.
	Topics    []string
	RoutesAll bool
	// FileFormat and FileRecordBytes cut a file as the first stage needs, if that matters to it.
	FileFormat      source.Format
	FileRecordBytes int
	// NewSeal encrypts as the first encrypt stage does. It is nil without one.
	NewSeal func() func(dst, plain []byte) []byte
	// Notes are worth telling. Obstacle is why this machine cannot run a plan that is otherwise right.
	Notes    []string
	Obstacle error

	name    string // of the stage being built
	closers []func()
}

var kinds = map[string]func(*Plan, spec.Value){
	"packets": (*Plan).packets, "parse": (*Plan).parse,
	"filter": (*Plan).filter, "compute": (*Plan).compute, "key": (*Plan).key, "keep": (*Plan).keep, "remove": (*Plan).remove,
	"encrypt": (*Plan).encrypt, "decrypt": (*Plan).decrypt, "compress": (*Plan).compress, "decompress": (*Plan).decompress,
	"entropy": (*Plan).entropy, "triage": (*Plan).triage, "route": (*Plan).route,
	"signal": (*Plan).signal, "opencl": (*Plan).opencl,
}

// Build reads a list of stages. If that reports a mistake to the file, the plan is only good to Close.
func Build(list spec.Value, s Setting) *Plan {
	p := &Plan{Setting: s, BatchRecords: usualBatchRecords}
	for i, item := range list.List() {
		kind, settings := kindOf(item)
		build, ok := kinds[kind]
		if !ok {
			item.Failf("%q is not a stage; expected one of %s", kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
			continue
		}
		p.name = fmt.Sprintf("%d-%s", i+1, kind)
		build(p, settings)
	}
	return p
}

// kindOf reads "- kind: settings", or "- kind" for a stage that needs none.
func kindOf(item spec.Value) (kind string, settings spec.Value) {
	if item.Single() {
		return item.Text(""), item.Absent()
	}
	for name, value := range item.Section().All() {
		if kind != "" {
			value.Failf("an item is one stage: indent this under %s, or put a dash before it", kind)
			continue
		}
		kind, settings = name, value
	}
	return kind, settings
}

// Close releases what the stages hold.
func (p *Plan) Close() {
	for _, release := range p.closers {
		release()
	}
}

// An action is a stage's work on one record. Its error makes the record a dead letter.
type action func(*record.Batch, *record.Record) error

// add adds a stage that takes the live records one by one. newAction is called for each worker.
func (p *Plan) add(newAction func() action) {
	p.Stages = append(p.Stages, engine.Stage{Name: p.name, NewWork: func() engine.Work {
		act := newAction()
		return func(b *record.Batch) {
			for i := range b.Records {
				if r := &b.Records[i]; r.Live() {
					r.Err = act(b, r)
				}
			}
		}
	}})
}

// addShared is add for an action that keeps nothing.
func (p *Plan) addShared(act action) { p.add(func() action { return act }) }

func (p *Plan) cutFiles(format source.Format, recordBytes int) {
	if len(p.Stages) == 0 {
		p.FileFormat, p.FileRecordBytes = format, recordBytes
	}
}

func (p *Plan) routeTo(v spec.Value) string {
	topic := v.Topic("")
	if topic != "" && !slices.Contains(p.Topics, topic) {
		p.Topics = append(p.Topics, topic)
	}
	return topic
}

// sectionOf returns a stage's settings, of which a single value is short for the one called main.
func sectionOf(v spec.Value, main string) *spec.Section {
	if v.Single() {
		return v.Under(main)
	}
	return v.Section()
}
