package s3

import (
	"context"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"
)

// Put holds at most (1 + parallelParts) × partBytes, and a small file holds one chunk.
const (
	chunkBytes    = 256 << 10
	partBytes     = 32 * chunkBytes
	parallelParts = 2
	maxParts      = 10_000 // S3's limit

	// A server joins the parts before it answers, and not all of them show progress meanwhile.
	completionPatienceFactor = 4
	// partGrace lets the parts of a failed upload arrive before it is aborted. One that arrives after may be kept.
	partGrace = 2 * time.Second
)

var chunks = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

// PutBuffers implements store.Objects.
func (s *Store) PutBuffers(ctx context.Context, name string, buffers [][]byte) error {
	p := newPayload(buffers)
	options := minio.PutObjectOptions{
		DisableContentSha256: true, UserMetadata: map[string]string{checksumHeader: p.checksum}, ServerSideEncryption: s.encryption,
	}
	return s.explain("write", name, s.retry(ctx, func(ctx context.Context) error {
		return p.lend(func(body io.Reader) error {
			_, err := s.client.PutObject(ctx, s.bucket, s.prefix+name, body, p.size, "", "", options)
			return err
		})
	}))
}

// Put implements store.Store. A file of more than one part is a multipart upload.
func (s *Store) Put(ctx context.Context, name string, fill func(io.Writer) error) (err error) {
	sending, cancel := context.WithCancel(ctx)
	u := &upload{store: s, name: name}
	u.senders, u.ctx = errgroup.WithContext(sending)
	u.senders.SetLimit(parallelParts)
	defer func() {
		cancel()
		_ = u.senders.Wait()
		recycle(u.filling)
		if err != nil && u.id != "" {
			u.abort(ctx)
		}
	}()
	switch err := fill(u); {
	case err != nil:
		return err
	case u.failed != nil:
		return u.failed
	case u.id == "":
		return s.PutBuffers(ctx, name, u.filling)
	}
	return s.explain("write", name, u.complete(ctx))
}

// Replace implements store.Store.
func (s *Store) Replace(ctx context.Context, name string, fill func(io.Writer) error) error {
	return s.Put(ctx, name, fill)
}

// upload cuts what is written into parts, and sends each while the next fills.
type upload struct {
	store   *Store
	name    string
	id      string // empty until a second part is begun
	size    int64
	filling [][]byte
	parts   []*minio.CompletePart
	failed  error

	senders *errgroup.Group
	ctx     context.Context // ends when a part has failed
}

func (u *upload) key() string { return u.store.prefix + u.name }

func (u *upload) Write(p []byte) (n int, _ error) {
	for n < len(p) && u.failed == nil {
		if u.size%chunkBytes == 0 {
			if len(u.filling) == partBytes/chunkBytes {
				u.failed = u.store.explain("write", u.name, u.sendPart())
				continue
			}
			u.filling = append(u.filling, chunks.Get().(*[chunkBytes]byte)[:0])
		}
		last := &u.filling[len(u.filling)-1]
		count := min(len(p)-n, chunkBytes-len(*last))
		*last = append(*last, p[n:n+count]...)
		n, u.size = n+count, u.size+int64(count)
	}
	return n, u.failed
}

func recycle(part [][]byte) {
	for _, chunk := range part {
		chunks.Put((*[chunkBytes]byte)(chunk[:chunkBytes]))
	}
}

func (u *upload) sendPart() error {
	if u.ctx.Err() != nil {
		return context.Cause(u.ctx)
	}
	if len(u.parts) == maxParts {
		return fmt.Errorf("a file can have at most %d GB", maxParts*partBytes>>30)
	}
	if u.id == "" {
		if err := u.begin(); err != nil {
			return err
		}
	}
	buffers, part := u.filling, &minio.CompletePart{PartNumber: len(u.parts) + 1}
	u.filling, u.parts = nil, append(u.parts, part)
	u.senders.Go(func() error {
		defer recycle(buffers)
		return u.send(part, newPayload(buffers))
	})
	return nil
}

func (u *upload) begin() error {
	options := minio.PutObjectOptions{UserMetadata: map[string]string{"X-Amz-Checksum-Algorithm": "CRC32C"}, ServerSideEncryption: u.store.encryption}
	return u.store.retry(u.ctx, func(ctx context.Context) (err error) {
		u.id, err = u.store.client.NewMultipartUpload(ctx, u.store.bucket, u.key(), options)
		return err
	})
}

func (u *upload) send(part *minio.CompletePart, p payload) error {
	options := minio.PutObjectPartOptions{DisableContentSha256: true, CustomHeader: map[string][]string{checksumHeader: {p.checksum}}}
	graced, cancel := context.WithCancel(context.WithoutCancel(u.ctx))
	defer cancel()
	defer context.AfterFunc(u.ctx, func() { time.AfterFunc(partGrace, cancel) })()
	return u.store.retry(graced, func(ctx context.Context) error {
		return p.lend(func(body io.Reader) error {
			sent, err := u.store.client.PutObjectPart(ctx, u.store.bucket, u.key(), u.id, part.PartNumber, body, p.size, options)
			part.ETag, part.ChecksumCRC32C = sent.ETag, p.checksum
			return err
		})
	})
}

func (u *upload) complete(ctx context.Context) error {
	if err := u.sendPart(); err != nil {
		return err
	}
	if err := u.senders.Wait(); err != nil {
		return err
	}
	parts := make([]minio.CompletePart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	s := u.store
	return s.retry(ctx, func(ctx context.Context) error {
		patient := withPatience(ctx, completionPatienceFactor*patienceOf(ctx))
		_, err := s.client.CompleteMultipartUpload(patient, s.bucket, u.key(), u.id, parts, minio.PutObjectOptions{})
		if refusal(err).Code != minio.NoSuchUpload {
			return err
		}
		// An earlier try may have succeeded and lost its reply.
		info, statErr := s.client.StatObject(ctx, s.bucket, u.key(), minio.StatObjectOptions{})
		if statErr == nil && info.Size == u.size || statErr != nil && transient(statErr) {
			return statErr
		}
		return err
	})
}

// abort frees the parts, even if the caller has given up. If it cannot, the
// bucket's lifecycle rule will.
func (u *upload) abort(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), u.store.stallTimeout)
	defer cancel()
	_ = u.store.retry(ctx, func(ctx context.Context) error {
		return u.store.client.AbortMultipartUpload(ctx, u.store.bucket, u.key(), u.id)
	})
}
