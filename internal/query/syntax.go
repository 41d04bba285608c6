package query

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
)

// node is an object in the syntax tree that DuckDB's json_serialize_sql gives.
// It has no fixed shape here, so that a walk cannot miss a kind of node that it
// has not heard of. A missing field reads as empty.
type node map[string]any

func asNode(value any) node {
	fields, _ := value.(map[string]any)
	return fields
}

func (n node) child(key string) node { return asNode(n[key]) }

func (n node) list(key string) []any {
	items, _ := n[key].([]any)
	return items
}

func (n node) text(key string) string {
	text, _ := n[key].(string)
	return text
}

func (n node) kind() string { return n.text("type") }

// statement is one query, parsed.
type statement struct {
	explain string // "", or EXPLAIN [ANALYZE] as it was written
	sql     string // the rest
	root    node
}

// explainPrefix matches what comes before the query in an EXPLAIN, which DuckDB
// cannot serialize. Its first group leaves out any comments.
var explainPrefix = regexp.MustCompile(`^(?:\s|--[^\r\n]*[\r\n]|/\*[^*]*\*/)*((?i:explain(?:\s+analy[sz]e)?))\b`)

// parse accepts exactly one statement that DuckDB regards as a SELECT, perhaps
// after EXPLAIN. It runs nothing.
func parse(session *duck.Session, sql string) (*statement, error) {
	s := &statement{sql: sql}
	if match := explainPrefix.FindStringSubmatch(sql); match != nil {
		s.explain, s.sql = match[1]+" ", sql[len(match[0]):]
	}
	values, err := session.Values("SELECT json_serialize_sql($1::VARCHAR)", s.sql)
	if err != nil {
		return nil, err
	}
	var parsed node
	decoder := json.NewDecoder(strings.NewReader(values[0]))
	decoder.UseNumber()
	if err := decoder.Decode(&parsed); err != nil {
		return nil, refuse(ErrInvalid, "the query is nested too deeply, or has a number beyond DOUBLE: %v", err)
	}
	statements := parsed.list("statements")
	switch {
	case parsed.text("error_type") == "parser":
		return nil, refuse(ErrInvalid, "Parser Error: %s", parsed.text("error_message"))
	case parsed["error"] == true:
		return nil, refuse(ErrNotAllowed, "only one SELECT, DESCRIBE, SUMMARIZE, SHOW TABLES, EXPLAIN, INSERT, UPDATE, DELETE, MERGE, "+
			"CREATE VIEW or DROP VIEW is allowed; EXPLAIN takes only a query, and a PIVOT must list its values, as in ON day IN ('Mon', 'Tue')")
	case len(statements) == 0:
		return nil, refuse(ErrInvalid, "the query is empty")
	case len(statements) > 1:
		return nil, refuse(ErrNotAllowed, "only one statement is allowed, and this has %d", len(statements))
	}
	s.root = asNode(statements[0]).child("node")
	return s, nil
}

// unparse returns the SQL of a query's tree.
func unparse(session *duck.Session, root node) (string, error) {
	tree, err := json.Marshal(node{"error": false, "statements": []node{{"node": root}}})
	if err != nil {
		return "", fmt.Errorf("encode a syntax tree: %w", err)
	}
	values, err := session.Values("SELECT json_deserialize_sql($1::JSON)", string(tree))
	if err != nil {
		return "", err
	}
	return values[0], nil
}

// fold lowers ASCII letters only, as DuckDB does when it compares names.
func fold(name string) string {
	return strings.Map(func(c rune) rune {
		if 'A' <= c && c <= 'Z' {
			return c + 'a' - 'A'
		}
		return c
	}, name)
}
