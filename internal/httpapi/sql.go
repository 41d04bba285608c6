package httpapi

import (
	"cmp"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
)

const (
	maxQueryBytes = 1 << 20
	// bodyTimeout bounds the wait for a request's body.
	bodyTimeout = 30 * time.Second
	// sendBytes is how much of a result is gathered before it is sent.
	sendBytes = 64 << 10
	// sendInterval sends fewer bytes than that, when rows come slowly.
	sendInterval = 200 * time.Millisecond
	// errorTrailer carries an error that arose after the status was sent.
	errorTrailer = "Penstock-Error"
	// maxTrailerBytes keeps the trailer well within the 4 KiB that Go's client reads.
	maxTrailerBytes = 2000
)

// sql serves /v1/sql. GET is for readers that take only a URL.
func (a *api) sql(w http.ResponseWriter, r *http.Request) error {
	name := cmp.Or(r.URL.Query().Get("format"), "jsonl")
	format, ok := formats[name]
	if !ok {
		return refuse(http.StatusBadRequest, "unknown format %q; use jsonl, csv, rows, spreadsheet, arrow or parquet", name)
	}
	text, err := readQuery(w, r)
	if err != nil {
		return err
	}
	result, err := a.Queries.Query(r.Context(), text)
	if err != nil {
		return err
	}
	defer result.Close()

	out := newStream(result.Context(), w, format.contentType)
	defer out.close()
	if format.columnar != nil {
		err = sendBatches(out, format, result)
	} else {
		err = sendRows(out, format, result)
	}
	if err == nil || !out.started {
		return err
	}
	if format.breaks {
		panic(http.ErrAbortHandler)
	}
	if out.err == nil {
		_, err = a.tell(r, err)
		w.Header().Set(errorTrailer, headerText(err.Error()))
		if format.errorLine {
			_ = out.send(appendErrorLine(nil, err)) // there is nobody left to tell
		}
	}
	return nil
}

func readQuery(w http.ResponseWriter, r *http.Request) (string, error) {
	if r.Method != http.MethodPost {
		text := r.URL.Query().Get("q")
		if dml.VerbOf(text) != dml.Select { // any web page can make a browser send a GET
			return "", refuse(http.StatusBadRequest, "GET takes only a query; POST a statement that changes something")
		}
		return text, nil
	}
	text, err := readBody(w, r, maxQueryBytes)
	if err == nil {
		_ = http.NewResponseController(w).SetReadDeadline(time.Time{}) // left in place, it would cancel the request
	}
	return string(text), err
}

// sendRows sends a result, as far as it goes. If it fails within its first
// sendBytes, nothing is sent, so the error can still have a status.
func sendRows(out *stream, format format, result *query.Result) error {
	buffer, appendRow := format.begin(result.Columns())
	sent := time.Now()
	for result.Next() {
		buffer = appendRow(buffer, result.Rows)
		if len(buffer) >= sendBytes || !result.Buffered() && time.Since(sent) >= sendInterval {
			if err := out.send(buffer); err != nil {
				return err
			}
			buffer, sent = buffer[:0], time.Now()
		}
	}
	err := result.Err()
	if err == nil || out.started {
		err = cmp.Or(out.send(buffer), err)
	}
	return err
}

// headerText makes a message fit for a header: short, and on one line.
func headerText(message string) string {
	message = strings.Join(strings.FieldsFunc(message, unicode.IsControl), " ")
	return strings.ToValidUTF8(message[:min(len(message), maxTrailerBytes)], "")
}
