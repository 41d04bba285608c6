package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/penstock-io/penstock/internal/input"
	"github.com/penstock-io/penstock/internal/pipeline/engine"
	"github.com/penstock-io/penstock/internal/pipeline/record"
	"github.com/penstock-io/penstock/internal/render"
)

// StandardInput is the path that stands for standard input.
const StandardInput = "-"

// Files reads files, or standard input, one after another. A damaged file gives
// the records before the damage, and does not keep the later files from being read.
type Files struct {
	Paths  []string
	Format Format
	// RecordBytes is the size of a record in Fixed, and of a sample in Samples.
	RecordBytes    int
	MaxRecordBytes int
	// Text says how to read JSON and CSV.
	Text  input.Options
	Stdin io.Reader
	Notef func(format string, args ...any)
}

// Expand returns the files that a path or a pattern such as *.pcap names.
func Expand(pattern string) ([]string, error) {
	if pattern == StandardInput {
		return []string{pattern}, nil
	}
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name its files, as in %s", pattern, filepath.Join(pattern, "*"))
	case err == nil:
		return []string{pattern}, nil
	}
	if paths, _ := filepath.Glob(pattern); len(paths) > 0 {
		return paths, nil
	}
	return nil, fmt.Errorf("%s: %w", pattern, errors.Unwrap(err))
}

// Read implements engine.Source.
func (f *Files) Read(ctx context.Context, q *engine.Queue) error {
	var errs []error
	put := func(r *record.Record) bool { return q.Put(r) && ctx.Err() == nil }
	for _, path := range f.Paths {
		err := f.readFile(ctx, path, put)
		if ctx.Err() != nil {
			break
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", nameOf(path), err))
		}
	}
	return errors.Join(errs...)
}

func (f *Files) readFile(ctx context.Context, path string, put putter) error {
	from, live := f.Stdin, true
	if path != StandardInput {
		file, err := os.Open(path)
		if err != nil {
			return errors.Unwrap(err)
		}
		defer file.Close()
		info, err := file.Stat()
		from, live = file, err != nil || !info.Mode().IsRegular()
	}
	if live {
		var release func()
		from, release = interruptible(ctx, from)
		defer release()
	}
	return f.split(from, path, live, put)
}

// interruptible returns a reader whose Read ends with ctx. A read of a terminal or
// pipe cannot be called off, so the goroutine that makes it may outlive the source.
func interruptible(ctx context.Context, from io.Reader) (_ io.Reader, release func()) {
	r, w := io.Pipe()
	go func() {
		_, err := io.Copy(w, from)
		w.CloseWithError(err)
	}()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(errStopped) })
	return r, func() {
		stop()
		r.Close()
	}
}

var errStopped = errors.New("the pipeline was stopped")

// Close implements Source.
func (*Files) Close() error { return nil }

func (f *Files) String() string {
	if len(f.Paths) > 3 {
		return render.Count(len(f.Paths), "file")
	}
	names := make([]string, len(f.Paths))
	for i, path := range f.Paths {
		names[i] = nameOf(path)
	}
	return strings.Join(names, ", ")
}

func nameOf(path string) string {
	if path == StandardInput {
		return "standard input"
	}
	return path
}
