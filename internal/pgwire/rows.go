package pgwire

import (
	"encoding/binary"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/pgwire/pgtypes"
)

// binaryCopyHeader is a signature, no flags and no extension.
const binaryCopyHeader = "PGCOPY\n\xff\r\n\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00"

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

// appendRow adds the portal's current row, as a DataRow or a CopyData, to what is to be sent.
func (c *session) appendRow(p *portal) {
	kind := byte('D')
	if p.copies != nil {
		kind = 'd'
	}
	start := len(c.out) + 1
	c.out = append(c.out, kind, 0, 0, 0, 0)
	switch form := p.copies; {
	case form == nil || form.binary:
		if form != nil && p.rows == 0 { // readers expect the header in one message with the first row
			c.out = append(c.out, binaryCopyHeader...)
		}
		c.out = binary.BigEndian.AppendUint16(c.out, uint16(len(p.types)))
		for i, t := range p.types {
			c.out = t.AppendField(c.out, p.result.Cell(i), form != nil || formatOf(p.formats, i) == pgproto3.BinaryFormat)
		}
	default:
		for i, t := range p.types {
			c.out = form.appendCell(c.out, i, t, p.result.Cell(i))
		}
		c.out = append(c.out, '\n')
	}
	binary.BigEndian.PutUint32(c.out[start:], uint32(len(c.out)-start))
}

func (f *copyForm) appendCell(dst []byte, index int, t pgtypes.Type, cell duck.Cell) []byte {
	switch dst = f.separate(dst, index); {
	case !cell.IsNull():
		return f.appendText(dst, string(t.AppendText(nil, cell)))
	case f.csv:
		return dst
	default:
		return append(dst, `\N`...)
	}
}

func (f *copyForm) separate(dst []byte, index int) []byte {
	switch {
	case index == 0:
		return dst
	case f.csv:
		return append(dst, ',')
	default:
		return append(dst, '\t')
	}
}

func (f *copyForm) appendText(dst []byte, text string) []byte {
	if f.csv {
		return duck.AppendCSVField(dst, []byte(text))
	}
	return append(dst, copyEscapes.Replace(text)...)
}

func (c *session) startCopy(f *copyForm, columns []duck.Column) {
	start := &pgproto3.CopyOutResponse{ColumnFormatCodes: make([]uint16, len(columns))}
	var names []byte
	for i, column := range columns {
		if names = f.appendText(f.separate(names, i), column.Name); f.binary {
			start.OverallFormat, start.ColumnFormatCodes[i] = pgproto3.BinaryFormat, pgproto3.BinaryFormat
		}
	}
	if c.send(start); f.header && !f.binary {
		c.send(&pgproto3.CopyData{Data: append(names, '\n')})
	}
}

func (c *session) endCopy(p *portal) {
	if p.copies.binary {
		var header []byte
		if p.rows == 0 {
			header = []byte(binaryCopyHeader)
		}
		c.send(&pgproto3.CopyData{Data: append(header, 0xff, 0xff)})
	}
	c.send(&pgproto3.CopyDone{})
}
