package input_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/input"
)

const maxBytes = 200

// readAll returns the messages before any error, and the reader's notes.
func readAll(source io.Reader, opts input.Options) (values, notes []string, err error) {
	r, err := input.Open(source, opts)
	if err != nil {
		return nil, nil, err
	}
	for {
		m, err := r.Next(maxBytes)
		if errors.Is(err, io.EOF) {
			return values, r.Notes(), nil
		} else if err != nil {
			return values, nil, err
		}
		values = append(values, string(m.Value))
	}
}

type example struct {
	name    string
	opts    input.Options
	text    string
	want    []string
	note    string // part of the notes; empty if there must be none
	wantErr string // part of the error that follows the wanted messages
}

// runExamples reads each whole and a byte at a time, which must agree.
func runExamples(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			for _, source := range []io.Reader{strings.NewReader(e.text), iotest.OneByteReader(strings.NewReader(e.text))} {
				got, notes, err := readAll(source, e.opts)
				if (err == nil) != (e.wantErr == "") || err != nil && !strings.Contains(err.Error(), e.wantErr) {
					t.Fatalf("got error %v, want %q", err, e.wantErr)
				}
				if all := strings.Join(notes, "\n"); (all == "") != (e.note == "") || !strings.Contains(all, e.note) {
					t.Fatalf("got notes %q, want %q", notes, e.note)
				}
				check.Same(t, "messages", got, e.want)
			}
		})
	}
}

func list(values ...string) []string { return values }

func TestLines(t *testing.T) {
	lines := input.Options{Format: input.Lines}
	runExamples(t, []example{
		{name: "every byte is kept", opts: lines, text: "\ufeffa\r\n\n\xff\x00 \nlast", want: list("\ufeffa\r", "", "\xff\x00 ", "last")},
		{name: "a log is not taken for JSON", text: "[INFO] up\r\n[WARN] down\r\n", want: list("[INFO] up", "[WARN] down")},
		{name: "a log is not taken for CSV", text: "12:00, up\n12:01, down\n", want: list("12:00, up", "12:01, down")},
		{name: "nothing is no messages", text: ""},
		{name: "lines can be skipped", opts: input.Options{SkipLines: 2}, text: "a\nb\nc\n", want: list("c")},
		{name: "too few to skip", opts: input.Options{SkipLines: 3}, text: "a\nb\n", wantErr: "ends within the 3 lines"},
		{name: "a long line is named", opts: lines, text: "a\n" + strings.Repeat("x", maxBytes+1), want: list("a"), wantErr: "line 2: the message is too large"},
		{name: "a binary file is refused", text: "PK\x03\x04\x00\x00", wantErr: "not text"},
	})
}

func TestJSON(t *testing.T) {
	runExamples(t, []example{
		{name: "a line keeps its spelling", text: "{\"a\": 1.50, \"b\":\"\\u00e9\"}\r\n\r\n{}", want: list(`{"a": 1.50, "b":"\u00e9"}`, `{}`)},
		{name: "pretty values lose only space", text: "{\n \"a\": \"x } y\"\n}\n{\n \"a\": 1e3\n}", want: list(`{"a":"x } y"}`, `{"a":1e3}`)},
		{name: "an array gives its elements", text: "[\n {\"a\":[1]},\n 2,\"x\"\n]\n", want: list(`{"a":[1]}`, `2`, `"x"`)},
		{name: "lines that are arrays stay whole", text: "[1,2]\n[3]\n", want: list(`[1,2]`, `[3]`)},
		{name: "joined files each have a BOM", text: "\ufeff{}\n\ufeff{}\n", want: list(`{}`, `{}`)},
		{name: "a fault names its line and text", text: "{}\n{\"a\":NaN}\n", want: list(`{}`), wantErr: `line 2: invalid JSON at "NaN}"`},
		{name: "a fault deep in a value", text: "{\n\"a\":1,\n}", wantErr: "on line 3"},
		{name: "a value cut short", text: `{"a":1}{"a":`, want: list(`{"a":1}`), wantErr: "ends inside this value"},
		{name: "an array cut short", text: `[{"a":1},`, want: list(`{"a":1}`), wantErr: "ends before its array does"},
		{name: "a missing comma", text: `[{"a":1} {"a":2}]`, want: list(`{"a":1}`), wantErr: "needs a comma"},
		{name: "an oversized value", text: `{"a":"` + strings.Repeat("x", 2*maxBytes) + `"}`, wantErr: "line 1: the message is too large"},
		{name: "another encoding is not guessed", text: "{\"a\":\"\xe9\"}", wantErr: "--encoding"},
		{name: "another encoding can be named", opts: input.Options{Encoding: "windows-1252"}, text: "{\"a\":\"\xe9\"}", want: list(`{"a":"é"}`)},
	})
}

func TestCSV(t *testing.T) {
	csv := input.Options{Name: "x.csv"}
	ab := list(`{"a":1,"b":"x"}`)
	runExamples(t, []example{
		{name: "cells are typed", text: "a,b,c,d\n1.50,TRUE,x,\n", want: list(`{"a":1.50,"b":true,"c":"x","d":null}`)},
		{name: "quotes hide delimiters and lines", opts: csv, text: "a,b\r\n\"x,\"\"y\"\"\",\"1\r\n2\"\r\n", want: list(`{"a":"x,\"y\"","b":"1\u000d\n2"}`)},
		{name: "semicolons", text: "a;b\n1;x\n", want: ab},
		{name: "tabs and lone carriage returns", text: "a\tb\r1\tx\r", want: ab},
		{name: "a declared delimiter", text: "sep=:\na:b\n1:x\n", want: ab},
		{name: "a space after each delimiter", opts: csv, text: "a, b\n1, x\n", want: ab},
		{name: "other spaces are kept", opts: csv, text: "a,b\n1, x\n", want: list(`{"a":1,"b":" x"}`)},
		{name: "trailing delimiters", opts: csv, text: "a,b,\n1,x,,\n", want: ab},
		{name: "empty rows and a second header", opts: csv, text: "a,b\n,\n1,x\na,b\n", want: ab, note: "Skipped 2 rows"},
		{name: "names are made distinct", opts: csv, text: "a,a,a_2,\n1,2,3,4\n", want: list(`{"a":1,"a_3":2,"a_2":3,"column_4":4}`)},
		{name: "a title", opts: csv, text: "Report\na,b\n1,x\n", want: ab, note: `line 1, "Report", as a title`},
		{name: "padded titles in a pipe", text: "Report;\r\nMarch 2031;\r\n;\r\na;b\r\n1;x\r\n", want: ab, note: `line 2, "March 2031"`},
		{name: "a title set apart from text", opts: csv, text: "Staff\n\na,b\nx,y\n", want: list(`{"a":"x","b":"y"}`), note: `"Staff"`},
		{name: "a title or the name of one column", opts: csv, text: "name\nLee, A\nKim, B\n", wantErr: `line 1: "name" looks like a title`},
		{name: "a header above the header", opts: csv, text: ",Sales,,\na,b,c,d\n1,2,3,4\n", wantErr: `"Sales" looks like a title`},
		{name: "a title skipped", opts: input.Options{SkipLines: 1}, text: "Report\na,b\n1,x\n", want: ab},
		{name: "data for a header", opts: csv, text: "1,x\n", wantErr: "--header no"},
		{name: "no header", opts: input.Options{Header: input.HeaderNo}, text: "1,x\n", want: list(`{"column_1":1,"column_2":"x"}`)},
		{name: "a short row", opts: csv, text: "a,b\n1,x\n2\n", want: ab, wantErr: "line 3: the row does not fit the columns: it has 1 cell and needs 2"},
		{name: "an open quote", opts: csv, text: "a,b\n1,x\n2,\"y\n", want: ab, wantErr: "line 3: a quote is never closed"},
	})
}

func TestCSVNumbers(t *testing.T) {
	csv := input.Options{Name: "x.tsv"}
	point, comma := csv, csv
	point.Decimal, comma.Decimal = input.DecimalPoint, input.DecimalComma
	const commas = "a\tb\n−1.234,5\t1.200\n"
	runExamples(t, []example{
		{name: "leading zeros make a column text", opts: csv, text: "zip\n10001\n00501\n", want: list(`{"zip":"10001"}`, `{"zip":"00501"}`), note: `"00501"`},
		{name: "a total row is noticed", opts: csv, text: "id\n1\n2\nTotal\n", want: list(`{"id":"1"}`, `{"id":"2"}`, `{"id":"Total"}`), note: `"Total"`},
		{name: "currency is noticed", opts: csv, text: "price\n$5\n", want: list(`{"price":"$5"}`), note: "Column price is sent as text"},
		{name: "a decimal comma is not guessed", opts: csv, text: commas, wantErr: "--decimal"},
		{name: "a decimal comma", opts: comma, text: commas, want: list(`{"a":-1234.5,"b":1200}`)},
		{name: "grouped thousands", opts: point, text: "a\tb\n1,234.5\t1\u00a0200\n", want: list(`{"a":1234.5,"b":1200}`)},
		{name: "a list is not thousands", opts: point, text: "a\tb\n1,2\t3\n", want: list(`{"a":"1,2","b":3}`), note: `"1,2"`},
	})
}

func TestContainers(t *testing.T) {
	const text = "a,b\n1,é\n"
	want := list(`{"a":1,"b":"é"}`)
	var gzipped bytes.Buffer
	w := gzip.NewWriter(&gzipped)
	check.Must(io.WriteString(w, text))
	check.OK(t, w.Close())
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) string {
		return check.Must(unicode.UTF16(order, bom).NewEncoder().String(text))
	}
	runExamples(t, []example{
		{name: "gzip", text: gzipped.String(), want: want},
		{name: "gzip cut short", text: gzipped.String()[:gzipped.Len()-4], want: want, wantErr: "unexpected EOF"},
		{name: "zstd", text: string(check.Must(zstd.NewWriter(nil)).EncodeAll([]byte(text), nil)), want: want},
		{name: "UTF-16 with a BOM", text: utf16(unicode.LittleEndian, unicode.UseBOM), want: want},
		{name: "UTF-16 without one", text: utf16(unicode.BigEndian, unicode.IgnoreBOM), want: want},
	})
}

func TestLivePipeGivesALineBeforeTheNextIsWritten(t *testing.T) {
	source, w := io.Pipe()
	defer w.Close()
	write := func(text string) { go func() { _, _ = io.WriteString(w, text) }() }
	write("{\"n\":1}\n")
	r := check.Must(input.Open(source, input.Options{Live: true}))
	check.Equal(t, "first", string(check.Must(r.Next(maxBytes)).Value), `{"n":1}`)
	write("{\"n\":2}\n")
	check.Equal(t, "second", string(check.Must(r.Next(maxBytes)).Value), `{"n":2}`)
}

func TestKey(t *testing.T) {
	m := input.Message{Value: []byte(`{"s":"a\"b","n":1.0,"none":null,"user":{"id":7},"x.y":true}`), Line: 4}
	for field, want := range map[string][]byte{"s": []byte(`a"b`), "n": []byte("1.0"), "none": nil, "user.id": []byte("7"), "x.y": []byte("true")} {
		check.Same(t, field, check.Must(m.Key(field)), want)
	}
	if _, err := m.Key("user.name"); err == nil || !strings.HasPrefix(err.Error(), "line 4:") {
		t.Errorf("a missing field gave %v", err)
	}
}
