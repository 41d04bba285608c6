package postgres

import (
	"testing"

	"github.com/penstock-io/penstock/internal/catalog"
	"github.com/penstock-io/penstock/internal/catalog/catalogtest"
	"github.com/penstock-io/penstock/internal/catalog/postgres/pgtest"
)

func TestContract(t *testing.T) {
	server := pgtest.Start(t)
	catalogtest.Contract(t, func(t *testing.T) catalog.Catalog {
		c, err := Open(t.Context(), server.NewDatabase(t), Options{})
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { c.Close() })
		return c
	})
}
