// Package pgcatalog answers what psql and drivers ask of PostgreSQL's catalog.
//
// Such a query is put into DuckDB's dialect, and runs over views that describe
// the tables, views and topics that its author may read. It sees nothing else.
package pgcatalog

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/pgwire/pgtypes"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/lex"
)

// The settings that some functions return.
const (
	VersionSetting = "server_version"
	UserSetting    = "session_authorization"
)

// firstOID is where those of relations begin.
const firstOID = 1 << 30

//go:embed catalog.sql
var script string

// definition is a view or a macro. Each macro's name has macroPrefix, since DuckDB has functions of the same names.
type definition struct {
	name, sql string
	isView    bool
}

var definitions = sync.OnceValue(func() (all []definition) {
	head := regexp.MustCompile(`CREATE (VIEW|MACRO) (\w+)`)
	statements, _ := lex.Split(script)
	for _, sql := range statements {
		parts := head.FindStringSubmatch(sql)
		all = append(all, definition{parts[2], sql, parts[1] == "VIEW"})
	}
	return all
})

func isDefined(name string) bool {
	return slices.ContainsFunc(definitions(), func(d definition) bool { return d.name == name })
}

// IsAsked reports whether a query is one of the catalog.
func IsAsked(sql string) bool {
	var reads, calls bool
	for t := range lex.Tokens(sql) {
		name := foldedName(t)
		if name == "pg_catalog" || name == "information_schema" || strings.HasPrefix(name, "pg_") && isDefined(name) {
			return true
		}
		reads, calls = reads || name == "from", calls || isDefined(macroPrefix+name)
	}
	return calls && !reads
}

func foldedName(t lex.Token) string {
	name, _ := t.Name()
	return strings.ToLower(name)
}

// Statement returns what answers such a query.
func Statement(ctx context.Context, engine *query.Engine, settings map[string]string, sql string, args []query.Value) (query.Statement, error) {
	s := query.Statement{SQL: translate(sql), Args: args, Scope: new(query.Scope)}
	// Each definition names only those before it.
	needed := namesIn(s.SQL)
	for _, d := range slices.Backward(definitions()) {
		if !needed[d.name] {
			continue
		}
		maps.Copy(needed, namesIn(d.sql))
		if s.Scope.Definitions = append(s.Scope.Definitions, d.sql); d.isView {
			s.Scope.Names = append(s.Scope.Names, d.name)
		}
	}
	var relations []query.Relation
	if needed["given_relations"] || needed["given_columns"] {
		var err error
		if relations, err = engine.Relations(ctx); err != nil {
			return s, err
		}
	}
	for name, rows := range givens(relations, settings) {
		if needed[name] {
			encoded, _ := json.Marshal(rows) // of text and numbers
			s.Scope.Definitions = append(s.Scope.Definitions, fmt.Sprintf("CREATE MACRO %s() AS %s", name, duck.QuoteText(string(encoded))))
		}
	}
	slices.Reverse(s.Scope.Definitions)
	return s, nil
}

func namesIn(sql string) map[string]bool {
	names := map[string]bool{}
	for t := range lex.Tokens(sql) {
		names[foldedName(t)] = true
	}
	return names
}

type object = map[string]any

// givens returns what catalog.sql is built on.
func givens(relations []query.Relation, settings map[string]string) map[string][]object {
	all := map[string][]object{"given_relations": {}, "given_columns": {}}
	taken := map[uint32]bool{}
	for _, r := range relations {
		// An oid must name the same relation in a client's next query.
		oid := firstOID | crc32.ChecksumIEEE([]byte(r.Schema+"."+r.Name))%firstOID
		for taken[oid] {
			oid++
		}
		taken[oid] = true
		all["given_relations"] = append(all["given_relations"], object{"oid": oid, "space": r.Schema, "name": r.Name, "body": r.View})
		for i, c := range r.Columns {
			t := pgtypes.Of(c.Type)
			all["given_columns"] = append(all["given_columns"], object{"relation": oid, "place": i + 1, "name": c.Name, "type": t.OID, "modifier": t.Modifier})
		}
	}
	for _, t := range pgtypes.Scalars {
		all["given_types"] = append(all["given_types"],
			object{"oid": t.OID, "name": t.Name, "spelling": t.Spelling, "element": 0, "many": t.ArrayOID},
			object{"oid": t.ArrayOID, "name": "_" + t.Name, "spelling": t.Spelling + "[]", "element": t.OID, "many": 0})
	}
	for name, value := range settings {
		all["given_settings"] = append(all["given_settings"], object{"name": name, "setting": value})
	}
	return all
}
