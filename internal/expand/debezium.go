package expand

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/penstock-io/penstock/internal/expand/column"
)

// maxCachedSchemas bounds what one reader remembers of each kind of schema.
// Past it, it starts again.
const maxCachedSchemas = 64

var (
	errNotChange = errors.New(`the message is not a Debezium change event: it has no "op"`)
	errTruncate  = errors.New("the source table was truncated, which this table does not follow")
	errKeyless   = errors.New("the change event has no key to find its row by; give the source table a primary key, or set message.key.columns")
)

// changeReader takes the source's row out of a Debezium envelope.
type changeReader struct {
	connect connectValues
	key     []byte
	row     []byte

	embedded map[string]*column.Writer // the envelopes' schemas, by their text
	rows     map[*column.Writer]*rowSchema
}

// rowSchema is the schema of the rows in some envelopes.
type rowSchema struct {
	writer *column.Writer         // with the types that SQL should have
	types  map[string]column.Type // with Connect's, by key
}

// envelope is the members that matter of a change event, or of the object that wraps one.
type envelope struct{ schema, payload, op, before, after member }

func (r *changeReader) open(object []byte) (e envelope) {
	for key, m := range members(object, &r.key) {
		switch string(key) {
		case "schema":
			e.schema = m
		case "payload":
			e.payload = m
		case "op":
			e.op = m
		case "before":
			e.before = m
		case "after":
			e.after = m
		}
	}
	return e
}

// unwrap replaces an envelope with its row, or says why it has none.
func (r *changeReader) unwrap(c *content, keyed bool) error {
	whole, err := scanMessage(c.json)
	if err != nil {
		return err
	}
	var e envelope
	if whole.token == tokenObject {
		e = r.open(whole.raw)
	}
	if e.op.raw == nil && e.payload.raw != nil {
		if c.writer, err = r.embeddedSchema(e.schema); err != nil {
			return err
		}
		if whole, e = e.payload, (envelope{}); whole.token == tokenObject {
			e = r.open(whole.raw)
		}
	}
	if whole.token == tokenNull { // a tombstone, as some converters spell it
		c.json, c.writer, c.deletes = nil, nil, true
		return nil
	}
	row, err := e.row()
	if err != nil {
		return err
	}
	if op := string(e.op.raw); !keyed && (op == `"u"` || op == `"d"`) {
		return errKeyless
	}
	schema := r.rowSchema(c.writer)
	c.deletes, c.writer = string(e.op.raw) == `"d"`, schema.writer
	r.rewrite(c, row, schema)
	return nil
}

func (e envelope) row() ([]byte, error) {
	switch op := string(e.op.raw); op {
	case `"c"`, `"r"`, `"u"`:
		if e.after.token != tokenObject {
			return nil, errors.New(`the change event has no object under "after"`)
		}
		return e.after.raw, nil
	case `"d"`:
		if e.before.token != tokenObject {
			return []byte("{}"), nil
		}
		return e.before.raw, nil
	case `"t"`:
		return nil, errTruncate
	case "":
		return nil, errNotChange
	default:
		return nil, fmt.Errorf("the change event's op is %.20s, which changes no row", op)
	}
}

func (r *changeReader) rewrite(c *content, row []byte, schema *rowSchema) {
	r.row = append(r.row[:0], '{')
	for key, m := range members(row, &r.key) {
		if !isPlaceholder(m) {
			r.row = r.connect.append(appendKey(r.row, key), schema.types[string(key)], m)
		} else if !c.deletes {
			c.unchanged = append(c.unchanged, string(key))
		}
	}
	r.row = append(r.row, '}')
	c.json = r.row
}

// appendKey starts a member of an object that has been opened.
func appendKey(object, key []byte) []byte {
	if object[len(object)-1] != '{' {
		object = append(object, ',')
	}
	return append(appendQuoted(object, key), ':')
}

func (r *changeReader) embeddedSchema(schema member) (writer *column.Writer, err error) {
	if writer = r.embedded[string(schema.raw)]; writer != nil || schema.token == tokenNull {
		return writer, nil
	}
	if writer, err = parseConnectSchema(schema.raw); err != nil {
		return nil, err
	}
	if r.embedded == nil || len(r.embedded) >= maxCachedSchemas || len(schema.raw) > maxMessageBytes/maxCachedSchemas {
		r.embedded = map[string]*column.Writer{}
	}
	r.embedded[string(schema.raw)] = writer
	return writer, nil
}

func (r *changeReader) rowSchema(envelope *column.Writer) *rowSchema {
	if s := r.rows[envelope]; s != nil {
		return s
	}
	if r.rows == nil || len(r.rows) >= maxCachedSchemas {
		r.rows = map[*column.Writer]*rowSchema{}
	}
	s := &rowSchema{types: map[string]column.Type{}}
	if r.rows[envelope] = s; envelope == nil {
		return s
	}
	if i := slices.IndexFunc(envelope.Fields, func(c column.Column) bool { return c.Name == "after" && c.Type.Kind == column.Struct }); i >= 0 {
		row, budget := envelope.Fields[i].Type, maxWriterFields
		s.writer = &column.Writer{Fields: sqlType(row, &budget).Fields}
		for _, f := range row.Fields {
			s.types[f.Name] = f.Type
		}
	}
	return s
}

// placeholder is what Debezium sends for a large value that an update left alone.
const placeholder = "__debezium_unavailable_value"

// placeholders has its spelling for each type, without white space: as text,
// bytes, a UUID made from it, lists of those, a list of its bytes, and a map.
var placeholders = func() map[string]bool {
	text := strconv.Quote(placeholder)
	spellings := map[string]bool{
		strings.ReplaceAll(fmt.Sprintf("%d", []byte(placeholder)), " ", ","): true,
		"{" + text + ":" + text + "}":                                        true,
		strconv.Quote("{" + text + ":" + text + "}"):                         true,
	}
	for _, s := range []string{text, `"` + base64.StdEncoding.EncodeToString([]byte(placeholder)) + `"`, `"b68a35a7-17ad-35b3-af2a-ae46edb4545a"`} {
		spellings[s], spellings["["+s+"]"] = true, true
	}
	return spellings
}()

func isPlaceholder(m member) bool {
	const maxBytes = 1024
	if len(m.raw) < len(placeholder) || len(m.raw) > maxBytes {
		return false
	}
	if m.token >= tokenArray {
		m.raw = bytes.Join(bytes.Fields(m.raw), nil)
	}
	return placeholders[string(m.raw)]
}
