//go:build engines

package engines

import (
	"database/sql"
	"encoding/csv"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	_ "github.com/apache/arrow-go/v18/arrow/flight/flightsql/driver"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/testtool"
)

func TestEngines(t *testing.T) {
	sites := []*site{newSite(t, "directory", false), newSite(t, "s3", true)}
	t.Run("pyiceberg", func(t *testing.T) { python(t, "python", "by_iceberg.py", sites) })
	t.Run("arrow", func(t *testing.T) { python(t, "python", "by_arrow.py", sites) })
	t.Run("postgres", func(t *testing.T) { python(t, "python", "by_postgres.py", sites) })
	t.Run("adbc", func(t *testing.T) { python(t, "adbc", "by_adbc.py", sites) })
	t.Run("drivers", func(t *testing.T) {
		for _, s := range sites {
			s.order(`"total":1`)
			compareDrivers(t, s)
		}
	})
	t.Run("trino", func(t *testing.T) { python(t, "python", "by_trino.py", sites, startTrino(t, sites)) })
	t.Run("spark", func(t *testing.T) { python(t, "python", "by_spark.py", sites) })
}

// compareDrivers reads the whole numbers and the text of every table.
func compareDrivers(t *testing.T, s *site) {
	postgres := fmt.Sprintf("postgres://%s:%s@%s/penstock", user, password, s.Broker.PostgresAddr())
	for _, table := range s.tables {
		var names []string
		for _, c := range check.Must(s.API.Table(t.Context(), table)).Columns {
			if c.Type == "BIGINT" || c.Type == "VARCHAR" {
				names = append(names, duck.QuoteName(c.Name))
			}
		}
		query := fmt.Sprintf("SELECT %s FROM %s ORDER BY _partition, _offset", strings.Join(names, ", "), table)
		var printed strings.Builder
		check.OK(t, s.API.QueryCSV(t.Context(), query, &printed))
		want := readCSV(printed.String())

		fromPsql := check.Must(exec.CommandContext(t.Context(), testtool.Require(t, "psql"), "-X", "--csv", postgres, "-c", query).Output())
		check.Same(t, table+" by psql", readCSV(string(fromPsql)), want)
		check.Same(t, table+" by pgx", readAll(t, "pgx", postgres, query), want)
		flight := fmt.Sprintf("flightsql://%s:%s@%s", user, password, s.Broker.FlightAddr())
		check.Same(t, table+" by Flight SQL", readAll(t, "flightsql", flight, query), want)
	}
}

func readCSV(text string) [][]string {
	return check.Must(csv.NewReader(strings.NewReader(text)).ReadAll())
}

func readAll(t *testing.T, driver, source, query string) [][]string {
	db := check.Must(sql.Open(driver, source))
	defer db.Close()
	rows, err := db.QueryContext(t.Context(), query)
	check.OK(t, err)
	defer rows.Close()
	all := [][]string{check.Must(rows.Columns())}
	for rows.Next() {
		row, fields := make([]string, len(all[0])), make([]any, len(all[0]))
		for i := range fields {
			fields[i] = new(sql.NullString)
		}
		check.OK(t, rows.Scan(fields...))
		for i, field := range fields {
			row[i] = field.(*sql.NullString).String
		}
		all = append(all, row)
	}
	check.OK(t, rows.Err())
	return all
}
