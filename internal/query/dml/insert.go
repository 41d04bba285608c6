package dml

import (
	"errors"
	"strings"

	"github.com/penstock-io/penstock/internal/query/lex"
)

// Insertion is an INSERT.
type Insertion struct {
	// Schema, which may be empty, and Table name its target as it was written.
	Schema, Table string
	// Columns name the query's, if the statement lists them.
	Columns []string
	Query   string
	// Parameters has the names of the parameters that make up each row, if the query is VALUES of nothing else.
	Parameters [][]string
}

// ParseInsert reads a statement whose verb is Insert.
func ParseInsert(sql string) (*Insertion, error) {
	with, body, err := open(sql)
	if err != nil {
		return nil, err
	}
	var named bool
	in := new(Insertion)
	if body.take("INSERT", "INTO") {
		in.Schema, in.Table, named = body.qualifiedName()
	}
	if !named || body.empty() {
		return nil, expected("INSERT INTO topics.NAME (columns) and then VALUES or a query", body)
	}
	if len(body.tokens) > 1 {
		if in.Columns, named = body.part(0, 1).names(); named {
			body = body.part(1, len(body.tokens))
		}
	}
	body.take("BY", "NAME")
	switch {
	case body.is(0, "VALUES") && in.Columns == nil:
		return nil, errors.New("VALUES needs the names of its columns, as in INSERT INTO topics.clicks (page, seconds) VALUES ('/', 3)")
	case body.is(0, "VALUES"):
		in.Parameters = parameterRows(body.part(1, len(body.tokens)))
	case body.is(0, "-"):
		return nil, expected("a name in quotes, if it has dots or dashes,", body)
	}
	if in.Query = body.String(); with != "" {
		in.Query = with + " FROM (" + in.Query + ")"
	}
	return in, nil
}

func parameterRows(list phrase) (rows [][]string) {
	for _, each := range list.split() {
		items, bracketed := each.inside()
		var row []string
		for _, item := range items.split() {
			name, isParameter := lex.Token{Text: item.String()}.Parameter()
			if !bracketed || !isParameter || len(item.tokens) != 1 {
				return nil
			}
			row = append(row, strings.ToLower(name))
		}
		rows = append(rows, row)
	}
	return rows
}
