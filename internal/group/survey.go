package group

import (
	"context"
	"slices"
	"strings"

	"github.com/penstock-io/penstock/internal/catalog"
)

// Progress is a group and what it has committed.
type Progress struct {
	Summary
	Offsets []Fetched
}

// Survey returns every group of the cluster from the catalog, whoever coordinates it, sorted by id.
func (c *Coordinator) Survey(ctx context.Context) (all []Progress, _ error) {
	for entry, err := range catalog.Walk(ctx, c.config.Catalog, catalog.Prefix(recordPrefix)) {
		var r record
		if err == nil {
			r, err = decodeRecord(entry)
		}
		p := Progress{Summary: r.Summary}
		if err == nil {
			p.Offsets, err = c.fetchAll(ctx, keysOf(r.ID), false)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, p)
	}
	slices.SortFunc(all, func(a, b Progress) int { return strings.Compare(a.ID, b.ID) })
	return all, nil
}
