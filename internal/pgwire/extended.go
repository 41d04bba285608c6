package pgwire

import (
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/penstock-io/penstock/internal/pgwire/pgtypes"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
)

// maxStatements and maxPortals bound what one connection keeps.
const maxStatements, maxPortals = 4096, 256

// extended serves a message of an extended query.
func (c *session) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.parse(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		return c.describe(m)
	case *pgproto3.Execute:
		p, err := c.portal(m.Portal)
		if err != nil {
			return err
		}
		return c.execute(p, int64(m.MaxRows))
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			delete(c.statements, m.Name)
		} else {
			c.closePortal(m.Name)
		}
		c.send(&pgproto3.CloseComplete{})
		return nil
	default:
		return refuse(codeProtocol, "a %T is not expected here", message)
	}
}

func (c *session) parse(m *pgproto3.Parse) error {
	if m.Name != "" && c.statements[m.Name] != nil {
		return refuse(codeDuplicate, "there is already a prepared statement %q", m.Name)
	} else if len(c.statements) >= maxStatements {
		return refuse(codeLimit, "a connection may have %d prepared statements", maxStatements)
	}
	s := classify(m.Query)
	if s.command == nil {
		if err := c.plan(s, m.ParameterOIDs); err != nil {
			return err
		}
	}
	c.statements[m.Name] = s
	c.send(&pgproto3.ParseComplete{})
	return nil
}

// plan finds a statement's parameters and columns.
func (c *session) plan(s *prepared, declared []uint32) error {
	args := make([]query.Value, len(declared))
	for i, oid := range declared {
		args[i] = query.Value{Type: sqlTypeOf(oid), Null: true}
	}
	ctx, done := c.work()
	defer done(nil)
	statement, err := c.statement(ctx, s, args)
	if err != nil {
		return err
	}
	described, err := c.server.config.Queries.Describe(ctx, statement)
	if err != nil {
		return err
	}
	for i, sqlType := range described.Parameters {
		p := parameter{oid: pgtypes.Of(sqlType).OID, sqlType: sqlType}
		if i < len(declared) && args[i].Type != "" {
			p.oid = declared[i]
		} else if strings.Contains(s.sql, fmt.Sprintf("$%d::oid[]", i+1)) { // which asyncpg can send before it knows any other array of numbers
			p.oid = pgtype.OIDArrayOID
		}
		s.parameters = append(s.parameters, p)
	}
	if s.verb == dml.Select && s.copies == nil {
		s.columns = described.Columns
	}
	return nil
}

func (c *session) prepared(name string) (*prepared, error) {
	if s := c.statements[name]; s != nil {
		return s, nil
	}
	return nil, refuse(codeNoStatement, "there is no prepared statement %q", name)
}

func (c *session) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, refuse(codeNoPortal, "there is no portal %q", name)
}

func (c *session) bind(m *pgproto3.Bind) error {
	s, err := c.prepared(m.PreparedStatement)
	switch c.closePortal(m.DestinationPortal); {
	case err != nil:
		return err
	case len(c.portals) >= maxPortals:
		return refuse(codeLimit, "a connection may have %d portals", maxPortals)
	case len(m.Parameters) != len(s.parameters):
		return refuse(codeProtocol, "the statement takes %d parameters, and was given %d", len(s.parameters), len(m.Parameters))
	}
	p := &portal{prepared: s, formats: slices.Clone(m.ResultFormatCodes), args: make([]query.Value, len(m.Parameters))}
	for i, sent := range m.Parameters {
		if p.args[i], err = s.parameters[i].decode(c.types, formatOf(m.ParameterFormatCodes, i), sent); err != nil {
			return refuse(codeBadValue, "parameter $%d is not a valid %s: %v", i+1, s.parameters[i].sqlType, err)
		}
	}
	c.portals[m.DestinationPortal] = p
	c.send(&pgproto3.BindComplete{})
	return nil
}

// formatOf reads a list of format codes, in which one stands for all, and none for text.
func formatOf(codes []int16, index int) int16 {
	if len(codes) == 0 {
		return pgproto3.TextFormat
	}
	return codes[min(index, len(codes)-1)]
}

func (c *session) describe(m *pgproto3.Describe) (err error) {
	p := new(portal)
	if m.ObjectType == 'P' {
		p, err = c.portal(m.Name)
	} else if p.prepared, err = c.prepared(m.Name); err == nil {
		oids := make([]uint32, len(p.parameters))
		for i, each := range p.parameters {
			oids[i] = each.oid
		}
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: oids})
	}
	switch {
	case err != nil:
	case p.columns == nil:
		c.send(&pgproto3.NoData{})
	default:
		c.send(rowDescription(p.columns, p.formats))
	}
	return err
}

func (c *session) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		delete(c.portals, name)
	}
}

func (c *session) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}
