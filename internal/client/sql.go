package client

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/penstock-io/penstock/internal/wire"
)

// errorTrailer carries an error that came after the first byte of a result.
const errorTrailer = "Penstock-Error"

// QueryCSV streams a query's result to w as CSV.
func (c *Client) QueryCSV(ctx context.Context, query string, w io.Writer) error {
	resp, err := c.do(ctx, http.MethodPost, "/v1/sql?format=csv", strings.NewReader(query))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(w, resp.Body); err != nil {
		return cutShort(err)
	}
	if failure := resp.Trailer.Get(errorTrailer); failure != "" {
		return errors.New(failure)
	}
	return nil
}

// QueryJSONL streams a query's result to w as one JSON object a row.
func (c *Client) QueryJSONL(ctx context.Context, query string, w io.Writer) error {
	return c.queryLines(ctx, query, "jsonl", func(line []byte) error {
		_, err := w.Write(line)
		return err
	})
}

// QueryRows calls start with a query's columns, and then row with each row's values.
func (c *Client) QueryRows(ctx context.Context, query string, start func([]wire.Column), row func([]json.RawMessage) error) error {
	var head *struct {
		Columns []wire.Column `json:"columns"`
	}
	return c.queryLines(ctx, query, "rows", func(line []byte) error {
		if head == nil {
			if json.Unmarshal(line, &head) != nil || head == nil {
				return c.notPenstock("a result without columns")
			}
			start(head.Columns)
			return nil
		}
		var values []json.RawMessage
		if json.Unmarshal(line, &values) != nil || len(values) != len(head.Columns) {
			return c.notPenstock("a row that does not match its columns")
		}
		return row(values)
	})
}

// queryLines passes on each line of a result. It stays one line behind, since
// only the trailer tells a closing {"error": ...} from a row with such a column.
func (c *Client) queryLines(ctx context.Context, query, format string, each func(line []byte) error) error {
	resp, err := c.do(ctx, http.MethodPost, "/v1/sql?format="+format, strings.NewReader(query))
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body := bufio.NewReaderSize(resp.Body, 64<<10)
	for {
		line, err := body.ReadBytes('\n')
		if err == nil {
			_, err = body.Peek(1)
		}
		ended := errors.Is(err, io.EOF)
		if err != nil && !ended {
			return cutShort(err)
		}
		if failure := resp.Trailer.Get(errorTrailer); ended && failure != "" {
			return errors.New(failure)
		}
		if len(line) == 0 {
			return nil
		}
		if err := each(line); err != nil || ended {
			return err
		}
	}
}

func cutShort(err error) error {
	return fmt.Errorf("the result was cut short: %w", err)
}
