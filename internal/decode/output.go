package decode

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"
	"unicode/utf8"
)

const (
	// maxBytes bounds a message, and its JSON.
	maxBytes = 16 << 20
	// A few bytes can stand for any number of nulls or defaults, so a message's
	// JSON is also held to freeBytes and maxGrowth times its size.
	freeBytes = 256 << 10
	maxGrowth = 512

	maxDepth = 128

	// maxKeptSpans bounds the scratch space that outlives a message.
	maxKeptSpans = 1 << 14
)

var (
	errShort    = errors.New("it ends early")
	errTooDeep  = fmt.Errorf("it is nested over %d levels", maxDepth)
	errTooLarge = errors.New("its JSON would be too large")
	errNotUTF8  = errors.New("a string is not UTF-8")
)

// output is the JSON of one message, and the scratch space for making it.
// After the first fault its text is of no use, and its makers stop.
type output struct {
	text  []byte
	limit int
	depth int
	err   error

	path  [maxPathLength]int
	spans []span
	slots []slot
}

var outputs = sync.Pool{New: func() any { return new(output) }}

func newOutput(dst []byte, messageBytes int) *output {
	o := outputs.Get().(*output)
	o.text, o.limit = dst, len(dst)+min(maxBytes, freeBytes+maxGrowth*messageBytes)
	o.depth, o.err, o.spans, o.slots = 0, nil, o.spans[:0], o.slots[:0]
	return o
}

func (o *output) release() {
	if o.text = nil; cap(o.spans) <= maxKeptSpans && cap(o.slots) <= maxKeptSpans {
		outputs.Put(o)
	}
}

func (o *output) fail(err error) {
	if o.err == nil {
		o.err = err
	}
}

// ok reports whether to go on. Every loop asks, so the limit bounds time as well.
func (o *output) ok() bool {
	if len(o.text) > o.limit {
		o.fail(errTooLarge)
	}
	return o.err == nil
}

// blame names the field of a whole message in which a fault lies.
func (o *output) blame(field string) {
	if o.err != nil && o.depth == 1 {
		o.err = fmt.Errorf("field %s: %w", field, o.err)
	}
}

func (o *output) raw(text string) { o.text = append(o.text, text...) }

// open starts an object or an array, each of whose members is followed by next.
func (o *output) open(bracket byte) {
	if o.depth++; o.depth > maxDepth {
		o.fail(errTooDeep)
	}
	o.text = append(o.text, bracket)
}

func (o *output) next() { o.text = append(o.text, ',') }

func (o *output) close(bracket byte) {
	o.depth--
	if last := len(o.text) - 1; o.text[last] == ',' {
		o.text = o.text[:last]
	}
	o.text = append(o.text, bracket)
}

func (o *output) bool(v bool)   { o.text = strconv.AppendBool(o.text, v) }
func (o *output) int(v int64)   { o.text = strconv.AppendInt(o.text, v, 10) }
func (o *output) uint(v uint64) { o.text = strconv.AppendUint(o.text, v, 10) }

func (o *output) float(v float64, bits int) {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		o.raw(`"NaN"`)
	case math.IsInf(v, 1):
		o.raw(`"Infinity"`)
	case math.IsInf(v, -1):
		o.raw(`"-Infinity"`)
	case size != 0 && (size < 1e-6 || size >= 1e15):
		o.text = strconv.AppendFloat(o.text, v, 'e', -1, bits)
	default:
		o.text = strconv.AppendFloat(o.text, v, 'f', -1, bits)
	}
}

func (o *output) blob(v []byte) {
	o.text = append(base64.StdEncoding.AppendEncode(append(o.text, '"'), v), '"')
}

func (o *output) string(v []byte) {
	if !utf8.Valid(v) {
		o.fail(errNotUTF8)
		return
	}
	const hex = "0123456789abcdef"
	text, from := o.text, 0
	text = append(text, '"')
	for i, c := range v {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		if text, from = append(text, v[from:i]...), i+1; len(text) > o.limit {
			o.fail(errTooLarge)
			return
		}
		switch c {
		case '"', '\\':
			text = append(text, '\\', c)
		case '\n':
			text = append(text, `\n`...)
		case '\t':
			text = append(text, `\t`...)
		default:
			text = append(text, '\\', 'u', '0', '0', hex[c>>4], hex[c&0xf])
		}
	}
	o.text = append(append(text, v[from:]...), '"')
}

// quote returns a name from a schema as a JSON string.
func quote(name string) string {
	o := output{limit: math.MaxInt}
	o.string([]byte(name))
	return string(o.text)
}
