package flight

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/flight"
	"github.com/apache/arrow-go/v18/arrow/flight/flightsql"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/query"
	"github.com/penstock-io/penstock/internal/query/dml"
)

// handle is what a ticket or a prepared statement's handle holds.
type handle struct {
	SQL  string        `json:"sql"`
	Args []query.Value `json:"args,omitempty"`
	// ID is a ticket's, by which its query can be cancelled.
	ID string `json:"id,omitempty"`
}

func (h handle) statement() query.Statement { return query.Statement{SQL: h.SQL, Args: h.Args} }

func (h handle) encode() []byte {
	encoded, _ := json.Marshal(h) // of text alone
	return encoded
}

func decodeHandle(encoded []byte) (h handle, _ error) {
	if err := json.Unmarshal(encoded, &h); err != nil {
		return h, invalid("the ticket or handle is not one of this server's")
	}
	return h, nil
}

func (s *service) GetFlightInfoStatement(ctx context.Context, cmd flightsql.StatementQuery, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	return s.issue(ctx, handle{SQL: cmd.GetQuery()}, d)
}

func (s *service) GetFlightInfoPreparedStatement(ctx context.Context, cmd flightsql.PreparedStatementQuery, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	h, err := decodeHandle(cmd.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return s.issue(ctx, h, d)
}

// issue returns the ticket for a query. Any other statement runs now, and its
// ticket only reports the count, since a ticket may be used twice or never.
func (s *service) issue(ctx context.Context, h handle, d *flight.FlightDescriptor) (*flight.FlightInfo, error) {
	if dml.VerbOf(h.SQL) != dml.Select {
		count, err := s.Queries.Exec(ctx, h.statement())
		if err != nil {
			return nil, err
		}
		h = handle{SQL: query.Report(count)}
	}
	schema, err := s.Queries.ResultSchema(ctx, h.statement())
	if err != nil {
		return nil, err
	}
	h.ID = rand.Text()
	ticket, err := flightsql.CreateStatementQueryTicket(h.encode())
	return newInfo(d, ticket, flight.SerializeSchema(schema, s.Alloc)), err
}

func newInfo(d *flight.FlightDescriptor, ticket, schema []byte) *flight.FlightInfo {
	return &flight.FlightInfo{
		FlightDescriptor: d, Schema: schema, TotalRecords: -1, TotalBytes: -1,
		Endpoint: []*flight.FlightEndpoint{{Ticket: &flight.Ticket{Ticket: ticket}}},
	}
}

func (s *service) schemaOf(ctx context.Context, h handle) (*flight.SchemaResult, error) {
	described, err := s.Queries.Describe(ctx, h.statement())
	if err != nil {
		return nil, err
	}
	return &flight.SchemaResult{Schema: flight.SerializeSchema(resultSchema(described), s.Alloc)}, nil
}

// resultSchema has no fields for a statement that is not a query, which is how JDBC tells.
func resultSchema(d *query.Description) *arrow.Schema {
	return cmp.Or(d.Arrow, arrow.NewSchema(nil, nil))
}

func (s *service) GetSchemaStatement(ctx context.Context, cmd flightsql.StatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	return s.schemaOf(ctx, handle{SQL: cmd.GetQuery()})
}

func (s *service) GetSchemaPreparedStatement(ctx context.Context, cmd flightsql.PreparedStatementQuery, _ *flight.FlightDescriptor) (*flight.SchemaResult, error) {
	h, err := decodeHandle(cmd.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	return s.schemaOf(ctx, h)
}

func (s *service) CreatePreparedStatement(ctx context.Context, r flightsql.ActionCreatePreparedStatementRequest) (result flightsql.ActionCreatePreparedStatementResult, _ error) {
	h := handle{SQL: r.GetQuery()}
	described, err := s.Queries.Describe(ctx, h.statement())
	if err != nil {
		return result, err
	}
	result.Handle, result.DatasetSchema, result.IsUpdate = h.encode(), resultSchema(described), new(described.Verb != dml.Select)
	parameters := make([]duck.Column, len(described.Parameters))
	for i, sqlType := range described.Parameters {
		parameters[i] = duck.Column{Name: "$" + strconv.Itoa(i+1), Type: sqlType}
	}
	schemas, err := s.Queries.ArrowSchemas(ctx, parameters)
	if err == nil {
		result.ParameterSchema = schemas[0]
	}
	return result, err
}

func (*service) ClosePreparedStatement(context.Context, flightsql.ActionClosePreparedStatementRequest) error {
	return nil
}

// DoPutPreparedStatementQuery returns a new handle, which has the arguments.
func (*service) DoPutPreparedStatementQuery(_ context.Context, cmd flightsql.PreparedStatementQuery, in flight.MessageReader, _ flight.MetadataWriter) ([]byte, error) {
	h, err := decodeHandle(cmd.GetPreparedStatementHandle())
	if err != nil {
		return nil, err
	}
	h.Args = nil
	for args, err := range rowsOf(in) {
		if err != nil {
			return nil, err
		} else if h.Args != nil {
			return nil, invalid("a query takes one row of arguments; an update can take many")
		}
		h.Args = args
	}
	return h.encode(), nil
}

func (s *service) DoPutCommandStatementUpdate(ctx context.Context, cmd flightsql.StatementUpdate) (int64, error) {
	return s.Queries.Exec(ctx, query.Statement{SQL: cmd.GetQuery()})
}

// DoPutPreparedStatementUpdate runs the statement for each row of arguments. The messages of an INSERT are appended together.
func (s *service) DoPutPreparedStatementUpdate(ctx context.Context, cmd flightsql.PreparedStatementUpdate, in flight.MessageReader) (total int64, _ error) {
	h, err := decodeHandle(cmd.GetPreparedStatementHandle())
	if err != nil {
		return 0, err
	}
	if schema := in.Schema(); schema == nil || schema.NumFields() == 0 {
		return s.Queries.Exec(ctx, h.statement())
	}
	outbox, row := new(query.Outbox), 0
	for args, err := range rowsOf(in) {
		var count int64
		if row++; err == nil {
			count, err = s.Queries.Exec(ctx, query.Statement{SQL: h.SQL, Args: args, Outbox: outbox})
		}
		if total += count; err != nil {
			return 0, fmt.Errorf("with row %d of the arguments: %w", row, err)
		}
	}
	return total, s.Queries.Deliver(ctx, outbox)
}

// DoPutCommandStatementIngest appends a message for each row to a topic that exists.
func (s *service) DoPutCommandStatementIngest(ctx context.Context, cmd flightsql.StatementIngest, in flight.MessageReader) (int64, error) {
	switch {
	case cmd.GetTemporary() || cmd.GetTableDefinitionOptions().GetIfExists() != flightsql.TableDefinitionOptionsTableExistsOptionAppend:
		return 0, invalid("rows can only be appended to a topic; in ADBC, use the mode append")
	case in.Schema() == nil:
		return 0, invalid("the stream has no schema")
	}
	schema, name := cmp.Or(cmd.GetSchema(), topicsSchema), cmd.GetTable()
	if cmd.GetSchema() == "" {
		name = strings.TrimPrefix(name, topicsSchema+".")
	}
	return s.Queries.Append(ctx, schema, name, columnsOf(in.Schema()), rowsOf(in))
}
