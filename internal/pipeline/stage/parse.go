package stage

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/gopacket/gopacket/layers"

	"github.com/penstock-io/penstock/internal/pipeline/packet"
	"github.com/penstock-io/penstock/internal/pipeline/parse"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/pipeline/source"
	"github.com/penstock-io/penstock/internal/pipeline/spec"
)

var errNotCaptured = errors.New("it is not from a capture; if it is a packet all the same, set the stage's link to ethernet or ip")

func (p *Plan) packets(v spec.Value) {
	links := map[string]layers.LinkType{"ethernet": layers.LinkTypeEthernet, "ip": layers.LinkTypeRaw}
	s := sectionOf(v, "link")
	decoder := packet.Decoder{DNSPorts: []uint16{53}}
	if ports := s.Get("dns_ports"); ports.Present() {
		decoder.DNSPorts = nil
		for _, port := range ports.List() {
			decoder.DNSPorts = append(decoder.DNSPorts, uint16(port.Int(0, 1, math.MaxUint16)))
		}
	}
	link, assumed := links[s.Get("link").Choice("captured", "ethernet", "ip")]
	if !assumed {
		p.cutFiles(source.Capture, 0)
	}
	p.addShared(func(b *record.Batch, r *record.Record) error {
		if !r.Capture.Valid {
			if !assumed {
				return errNotCaptured
			}
			r.Capture.LinkType = uint16(link)
		}
		return decoder.Decode(b, r)
	})
}

func (p *Plan) parse(v spec.Value) {
	s := sectionOf(v, "format")
	format := s.Require("format", "json, csv, syslog, binary or http")
	t := targetOf(s)
	switch format.Choice("json", "csv", "syslog", "binary", "http") {
	case "json":
		p.addParser(t, parse.NewJSON)
	case "csv":
		p.parseCSV(s, t)
	case "syslog":
		zone, err := time.LoadLocation(s.Get("zone").Text("Local"))
		s.Get("zone").Check(err)
		p.addParser(t, func() parse.Parser { return parse.NewSyslog(zone, time.Now) })
	case "binary":
		layout := layoutOf(s.Require("layout", "each field's name and type, as in `id: uint32be`"))
		p.cutFiles(source.Fixed, layout.Bytes())
		p.addParser(t, func() parse.Parser { return layout.Parse })
	case "http":
		p.parseHTTP(t)
	}
}

// parseCSV leaves a file with a header to the source, which makes JSON of its rows.
func (p *Plan) parseCSV(s *spec.Section, t target) {
	if p.ReadsFiles && len(p.Stages) == 0 && !s.Get("columns").Present() {
		if delimiter := s.Get("delimiter"); delimiter.Present() {
			delimiter.Failf("without columns, the source cuts the rows; set source.delimiter")
		}
		p.cutFiles(source.CSV, 0)
		p.addParser(t, parse.NewJSON)
		return
	}
	columns := columnsOf(s.Require("columns", "a list of their names, which only a file's header can stand in for"))
	delimiter := Delimiter(s.Get("delimiter"), ',')
	p.cutFiles(source.Lines, 0)
	p.addParser(t, func() parse.Parser { return parse.NewCSV(columns, delimiter) })
}

// addParser adds a stage that replaces its target with the fields in it.
func (p *Plan) addParser(t target, newParser func() parse.Parser) {
	p.add(func() action {
		parser := newParser()
		return func(b *record.Batch, r *record.Record) error {
			data, ok, err := t.get(b, r)
			if !ok {
				return err
			}
			if t.field == "" {
				r.Replace(data)
			}
			r.Remove(t.field)
			r.Parsed = true
			return parser(b, r, data)
		}
	})
}

// parseHTTP leaves only the body in its target. Most packets do not begin a message, so those pass.
func (p *Plan) parseHTTP(t target) {
	p.addShared(func(b *record.Batch, r *record.Record) error {
		data, ok, err := t.get(b, r)
		if !ok {
			return err
		}
		if body, isHTTP := parse.HTTP(b, r, data); isHTTP && t.field == "" {
			r.Set(record.ValueField, record.Bytes(body))
		} else if isHTTP {
			t.restore(r, body)
		}
		return nil
	})
}

func columnsOf(v spec.Value) []string {
	columns := v.Texts()
	for i, name := range columns {
		if name == "" || slices.Contains(columns[:i], name) {
			v.Failf("column %d needs a name of its own", i+1)
		}
	}
	if len(columns) == 0 {
		v.Failf("the list is empty")
	}
	return columns
}

// Delimiter reads what is between the cells of CSV.
func Delimiter(v spec.Value, fallback byte) byte {
	switch text := v.Text(""); {
	case text == "tab" || text == `\t`:
		return '\t'
	case len(text) == 1 && text != `"`:
		return text[0]
	case v.Present():
		v.Failf("expected one ASCII character, or tab")
	}
	return fallback
}

func layoutOf(v spec.Value) (layout parse.Layout) {
	for name, value := range v.Section().All() {
		kind, err := parse.ParseType(value.Text(""))
		value.Check(err)
		layout = append(layout, parse.Column{Name: name, Type: kind})
	}
	if len(layout) == 0 {
		v.Failf("it has no fields")
	}
	return layout
}
