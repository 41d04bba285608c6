package parse

import (
	"bytes"
	"strconv"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

var (
	lineEnd = []byte("\r\n")

	httpHeaders = []struct{ header, field string }{
		{"Host", "http_host"}, {"Content-Type", "http_content_type"}, {"Content-Encoding", "http_content_encoding"},
	}
)

// HTTP sets the fields of the HTTP/1 request or response that data begins with,
// and returns as much of its body as is there, without the framing of chunks.
// It returns false, and sets nothing, if data does not begin with a whole head.
func HTTP(b *record.Batch, r *record.Record, data []byte) (body []byte, ok bool) {
	head, body, found := bytes.Cut(data, []byte("\r\n\r\n"))
	first, headers, _ := bytes.Cut(head, lineEnd)
	if !found || !setStartLine(r, first) {
		return nil, false
	}
	chunked := false
	for line := range bytes.SplitSeq(headers, lineEnd) {
		name, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		for _, known := range httpHeaders {
			if bytes.EqualFold(name, []byte(known.header)) {
				r.Set(known.field, record.Text(value))
			}
		}
		chunked = chunked || bytes.EqualFold(name, []byte("Transfer-Encoding")) && bytes.EqualFold(value, []byte("chunked"))
	}
	if chunked {
		return joinChunks(b, body), true
	}
	return body, true
}

func setStartLine(r *record.Record, line []byte) bool {
	first, rest, _ := bytes.Cut(line, space)
	second, third, _ := bytes.Cut(rest, space)
	switch version := []byte("HTTP/1."); {
	case bytes.HasPrefix(first, version):
		status, err := strconv.Atoi(string(second))
		if err == nil {
			r.Set("http_status", record.Int(status))
		}
		return err == nil
	case bytes.HasPrefix(third, version):
		r.Set("http_method", record.Text(first))
		r.Set("http_path", record.Text(second))
		return true
	default:
		return false
	}
}

// joinChunks returns the data as it is if that does not begin with a chunk.
func joinChunks(b *record.Batch, data []byte) []byte {
	body := b.Spare(len(data))
	for rest := data; len(rest) > 0; {
		line, after, _ := bytes.Cut(rest, lineEnd)
		digits, _, _ := bytes.Cut(line, []byte(";"))
		size, err := strconv.ParseUint(string(bytes.TrimSpace(digits)), 16, 31)
		if err != nil {
			return data
		} else if size == 0 {
			break
		}
		n := min(int(size), len(after))
		body, rest = append(body, after[:n]...), after[min(n+len(lineEnd), len(after)):]
	}
	return b.Keep(body)
}
