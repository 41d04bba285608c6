package data

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/penstock-io/penstock/internal/duck"
	"github.com/penstock-io/penstock/internal/expand/column"
)

// conversion turns a column of an older file into its present type. A value
// that would not survive is kept and marked, like any other that does not fit.
type conversion struct {
	name     string
	from, to column.Type
}

// convertAll returns SQL for the converted columns, and for _extra and _error.
func convertAll(all []conversion) map[string]string {
	computed := map[string]string{}
	var misfits, extras, reasons []string
	for _, c := range all {
		misfit := fmt.Sprintf("(%s IS NOT NULL AND NOT coalesce(%s, false))", c.old(), c.fits())
		computed[c.name] = fmt.Sprintf("CASE WHEN NOT %s THEN %s END", misfit, c.cast())
		misfits = append(misfits, misfit)
		extras = append(extras, fmt.Sprintf("CASE WHEN %s THEN %s END", misfit, membersOf("json_object("+duck.QuoteText(c.name)+", "+c.old()+")")))
		reasons = append(reasons, fmt.Sprintf("CASE WHEN %s THEN %s END", misfit, duck.QuoteText(c.name+": its value does not fit "+c.to.String())))
	}
	marked := strings.Join(misfits, " OR ")
	// The objects are joined as text, since json_merge_patch drops nulls and spells numbers anew.
	extras = append(extras, membersOf("CASE WHEN _extra LIKE '{%}' THEN _extra WHEN _extra IS NOT NULL THEN json_object('_extra', _extra::JSON) END"))
	computed["_extra"] = fmt.Sprintf("CASE WHEN %s THEN ('{' || concat_ws(',', %s) || '}')::JSON ELSE _extra END", marked, strings.Join(extras, ", "))
	computed["_error"] = fmt.Sprintf("CASE WHEN %s THEN concat_ws('; ', _error, %s) ELSE _error END", marked, strings.Join(reasons, ", "))
	return computed
}

// membersOf returns SQL for what a JSON object has between its braces, or NULL for nothing.
func membersOf(object string) string {
	return fmt.Sprintf("nullif(trim(CAST(%s AS VARCHAR)[2:-2], e' \\t\\r\\n'), '')", object)
}

func (c conversion) old() string {
	return fmt.Sprintf("CAST(%s AS %s)", duck.QuoteName(c.name), c.from)
}

// cast gives the type that stands for the new one in files, if that is an array: CASE cannot yield those.
func (c conversion) cast() string {
	switch {
	case c.to.Kind == column.JSON:
		return fmt.Sprintf("to_json(%s)", c.old())
	case c.to.Kind == column.Varchar && c.from.Nested():
		return fmt.Sprintf("CAST(to_json(%s) AS VARCHAR)", c.old())
	case c.to.Kind == column.Varchar && c.from.Kind == column.JSON:
		return fmt.Sprintf("(%s ->> '$')", c.old())
	case c.to.Kind == column.Varchar && c.from.Kind == column.Blob:
		return fmt.Sprintf("to_base64(%s)", c.old())
	case c.to.Kind == column.Blob && c.from.Kind == column.Varchar:
		return fmt.Sprintf("TRY(from_base64(%s))", c.old())
	case c.to.Kind == column.LocalTimestamp && c.from.Kind == column.Varchar:
		return fmt.Sprintf("make_timestamp(epoch_us(TRY_CAST(%s AS TIMESTAMPTZ)))", c.old())
	case c.fromEpoch():
		return c.epoch()
	case c.to.Kind == column.Array:
		return fmt.Sprintf("CAST(TRY_CAST(%s AS %s) AS FLOAT[])", c.old(), c.to)
	default:
		return fmt.Sprintf("TRY_CAST(%s AS %s)", c.old(), c.to)
	}
}

func (c conversion) fromEpoch() bool {
	return (c.from.Kind == column.Integer || c.from.Kind == column.BigInt) && (c.to.Kind == column.Timestamp || c.to.Kind == column.LocalTimestamp)
}

// epoch reads a number as a message's would be: in the column's unit, or else the one that its size implies.
func (c conversion) epoch() string {
	const firstMicros, lastMicros = -62167219200_000000, 253402300799_999999 // of the years 0 and 9999
	number, unit := "CAST("+c.old()+" AS HUGEINT)", fmt.Sprint(c.to.Unit.Nanoseconds())
	if c.to.Unit == 0 {
		unit = fmt.Sprintf("CASE WHEN abs(%s) < 1e11::BIGINT THEN 1000000000 WHEN abs(%[1]s) < 1e14::BIGINT THEN 1000000 WHEN abs(%[1]s) < 1e17::BIGINT THEN 1000 ELSE 1 END", number)
	}
	micros := fmt.Sprintf("(%s * %s // 1000)", number, unit)
	return fmt.Sprintf("CASE WHEN %s BETWEEN %d AND %d THEN CAST(make_timestamp(TRY_CAST(%[1]s AS BIGINT)) AS %[4]s) END", micros, int64(firstMicros), int64(lastMicros), c.to)
}

// fits is true of a value that the cast keeps. It may round a fraction to a float.
func (c conversion) fits() string {
	before, after, fromText := c.old(), c.cast(), c.from.Kind == column.Varchar || c.from.Kind == column.JSON
	switch to := c.to.Kind; {
	case to == column.Array:
		return fmt.Sprintf("list_count(%s) = %d", after, c.to.Size)
	case to == column.List && c.from.Kind == column.List && c.from.Element().Kind == column.Double && c.to.Element().Kind == column.Float:
		return fmt.Sprintf("list_count(%s) = list_count(%s)", after, before)
	case fromText && c.to.Nested():
		return fmt.Sprintf("json_contains(to_json(%s), TRY_CAST(%s AS JSON))", after, before)
	case fromText && isExactNumber(c.to):
		// A double has too few digits to show every rounding, and a decimal too small a range.
		return fmt.Sprintf("(CAST(%s AS DOUBLE) = TRY_CAST(%s AS DOUBLE) AND TRY_CAST(%[1]s AS DECIMAL(38,18)) IS NOT DISTINCT FROM TRY_CAST(%[2]s AS DECIMAL(38,18)))", after, before)
	case fromText && to == column.Date:
		return fmt.Sprintf("epoch_us(%s) = epoch_us(TRY_CAST(%s AS TIMESTAMPTZ))", after, before)
	case fromText, c.fromEpoch(), to == column.JSON, to == column.Varchar, to == column.Float && c.from.Kind == column.Double:
		return after + " IS NOT NULL"
	default:
		return fmt.Sprintf("TRY_CAST(%s AS %s) IS NOT DISTINCT FROM %s", after, c.from, before)
	}
}

func isExactNumber(t column.Type) bool {
	kind := t.Stored().Kind
	return kind == column.Integer || kind == column.BigInt || kind == column.Decimal
}

// CheckRetype returns why some type that a column has had cannot be converted to another at all, or nil.
func CheckRetype(ctx context.Context, c column.Column, to column.Type) error {
	session, err := duck.Open(ctx, conversionLimits)
	if err != nil {
		return err
	}
	defer session.Close()
	for was := &c; was != nil; was = was.Was {
		computed := convertAll([]conversion{{"v", was.Type, to}})
		_, err := session.Values(fmt.Sprintf("SELECT CAST(%s AS %s), %s FROM (SELECT CAST(NULL AS %s) AS v, NULL::JSON AS _extra FROM range(1))",
			computed["v"], to, computed["_extra"], was.Type))
		if errors.Is(err, duck.ErrStatement) {
			return fmt.Errorf("column %s cannot be converted from %s to %s; drop it, add it again and rebuild the table", c.Name, was.Type, to)
		} else if err != nil {
			return err
		}
	}
	return nil
}
