package table

import (
	"context"
	"fmt"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
)

// List describes every table, in order of name. r should be a snapshot. A
// column that only the tail needs is listed once the tail is written out.
func List(ctx context.Context, r catalog.Reader) ([]Info, error) {
	names, err := Names(ctx, r)
	if err != nil {
		return nil, err
	}
	infos := make([]Info, len(names))
	for i, name := range names {
		if infos[i], err = describe(ctx, r, name); err != nil {
			return nil, fmt.Errorf("describe table %s: %w", name, err)
		}
	}
	return infos, nil
}

// Names returns the name of every table, in order.
func Names(ctx context.Context, r catalog.Reader) ([]string, error) {
	entries, err := r.Scan(ctx, catalog.Prefix(statePrefix))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = strings.TrimPrefix(e.Key, statePrefix)
	}
	return names, err
}

func describe(ctx context.Context, r catalog.Reader, name string) (Info, error) {
	s, t, err := readTail(ctx, r, name)
	if err != nil {
		return Info{}, err
	}
	stored, err := readContents(ctx, r, s.ID)
	if err != nil {
		return Info{}, err
	}
	info := Info{Name: name, Topic: name, Files: len(stored.files)}
	info.TailRows, _ = t.size()
	info.Rows = info.TailRows
	for _, f := range stored.files {
		info.Rows += f.Rows
		info.Bytes += f.File.Size
	}
	for _, c := range stored.schema.Columns() {
		info.Columns = append(info.Columns, Column{Name: c.Name, Type: c.Type.String(), Path: c.JSONPath()})
	}
	return info, nil
}
