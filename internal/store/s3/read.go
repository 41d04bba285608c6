package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"

	"github.com/minio/minio-go/v7"
)

const toTheEnd = math.MaxInt64

var errRangeIgnored = errors.New("the server, or a proxy before it, ignores the Range header")

// Open implements store.Store.
func (s *Store) Open(ctx context.Context, name string, position int64) (io.ReadCloser, error) {
	d := &download{ctx: ctx, store: s, tries: s.tries(), name: name, position: position, end: toTheEnd}
	if err := d.tries.run(ctx, d.request); err != nil {
		return nil, s.explain("read", name, err)
	}
	return d, nil
}

// ReadAt implements store.Store.
func (s *Store) ReadAt(ctx context.Context, name string, p []byte, position int64) (n int, err error) {
	d := &download{ctx: ctx, store: s, tries: s.tries(), name: name, position: position, end: position + int64(len(p))}
	defer d.Close()
	for n < len(p) && err == nil {
		var more int
		more, err = d.Read(p[n:])
		n += more
	}
	return n, err
}

// download reads a range of an object. When its connection breaks it asks for
// the rest, which is safe because objects never change.
type download struct {
	ctx           context.Context
	store         *Store
	tries         *tries
	name          string
	position, end int64         // the end comes down to the object's once a reply shows it
	body          io.ReadCloser // nil between requests
	failed        error
}

func (d *download) Read(p []byte) (int, error) {
	for d.failed == nil {
		if d.position >= d.end {
			return 0, io.EOF
		}
		if d.body == nil {
			d.failed = d.store.explain("read", d.name, d.tries.run(d.ctx, d.request))
			continue
		}
		n, err := d.body.Read(p)
		if d.position += int64(n); n > 0 {
			d.tries.reset()
		}
		if err != nil {
			d.hangUp(err)
		}
		if n > 0 || err == nil {
			return n, nil
		}
	}
	return 0, d.failed
}

// hangUp ends a request, and prepares for another if bytes are still due.
func (d *download) hangUp(err error) {
	_ = d.body.Close()
	if d.body = nil; d.position >= d.end {
		return
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	d.failed = d.store.explain("read", d.name, d.tries.pause(d.ctx, err))
}

func (d *download) request(ctx context.Context) error {
	var options minio.GetObjectOptions
	switch {
	case d.end != toTheEnd:
		options.Set("Range", fmt.Sprintf("bytes=%d-%d", d.position, d.end-1))
	case d.position > 0:
		options.Set("Range", fmt.Sprintf("bytes=%d-", d.position))
	}
	body, info, header, err := d.store.client.GetObject(ctx, d.store.bucket, d.store.prefix+d.name, options)
	switch {
	case refusal(err).StatusCode == http.StatusRequestedRangeNotSatisfiable:
		d.end = d.position
		return nil
	case err != nil:
		return err
	}
	size, err := replySize(header.Get("Content-Range"), info.Size, d.position)
	if err != nil {
		_ = body.Close()
		return err
	}
	d.body, d.end = body, min(d.end, size)
	return nil
}

// replySize returns the size of the object, given a reply that should start at position.
func replySize(contentRange string, contentLength, position int64) (size int64, _ error) {
	if contentRange == "" && position == 0 && contentLength >= 0 {
		return contentLength, nil
	}
	var first, last int64
	if _, err := fmt.Sscanf(contentRange, "bytes %d-%d/%d", &first, &last, &size); err != nil || first != position {
		return 0, errRangeIgnored
	}
	return size, nil
}

func (d *download) Close() error {
	d.failed = http.ErrBodyReadAfterClose
	if d.body == nil {
		return nil
	}
	return d.body.Close()
}
