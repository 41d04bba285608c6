package stage

import (
	"encoding/base64"
	"fmt"

	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

// A target is the bytes that a stage works on: one field, or the whole record as it would be sent.
type target struct {
	field    string
	optional bool // a record that the stage does not apply to passes, instead of failing
}

func targetOf(s *spec.Section) target {
	return target{field: s.Get("field").Text(""), optional: s.Get("optional").Bool()}
}

// get returns false for what is to be left alone: a null, a tombstone, or a missing field that is optional.
func (t target) get(b *record.Batch, r *record.Record) (data []byte, ok bool, err error) {
	if t.field == "" {
		data = b.Encoded(r)
		return data, data != nil, nil
	}
	v, found := r.Get(t.field)
	switch {
	case v.Kind() != record.KindNull:
		return b.Spelling(v), true, nil
	case !r.Parsed && r.Value != nil:
		return nil, false, fmt.Errorf("there is no field %s, since no stage before this one has parsed the record", t.field)
	case found || t.optional || !r.Parsed:
		return nil, false, nil
	default:
		return nil, false, fmt.Errorf("there is no field %s; set optional: true to let such records pass", t.field)
	}
}

// getBinary is get for data that is expected to be binary, which a text field holds as base64.
func (t target) getBinary(b *record.Batch, r *record.Record) (data []byte, ok bool, err error) {
	data, ok, err = t.get(b, r)
	if v, _ := r.Get(t.field); ok && t.field != "" && v.Kind() == record.KindText {
		if decoded, err := base64.StdEncoding.AppendDecode(b.Spare(len(data)), data); err == nil {
			data = b.Keep(decoded)
		}
	}
	return data, ok, err
}

// set replaces the target with binary data.
func (t target) set(r *record.Record, data []byte) {
	if t.field == "" {
		r.Replace(data)
	} else {
		r.Set(t.field, record.Bytes(data))
	}
}

// restore replaces the target with what was found inside it. A field that began as text is text again, if it can be.
func (t target) restore(r *record.Record, data []byte) {
	if v, _ := r.Get(t.field); t.field != "" && v.WasText() {
		r.Set(t.field, record.TextOrBytes(data))
	} else {
		t.set(r, data)
	}
}

// note adds a finding about the target: a field beside a field, or a header to a whole record.
func (t target) note(b *record.Batch, r *record.Record, name, header string, v record.Value) {
	if t.field == "" {
		r.AddHeader(header, b.Spelling(v))
	} else {
		r.Set(name, v)
	}
}
