// Package partition divides rows by Iceberg's partition transforms.
package partition

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/twmb/murmur3"

	"github.com/penstock-io/penstock/internal/table/scalar"
)

// Transform is the name that Iceberg gives to a way of partitioning.
type Transform string

// The transforms. All but Identity give an INTEGER; times count from 1970, in UTC.
const (
	Identity Transform = "identity"
	Hour     Transform = "hour"
	Day      Transform = "day"
	Month    Transform = "month"
	Year     Transform = "year"
	Bucket   Transform = "bucket"
)

// maxBuckets bounds the files that one field makes of each write-out.
const maxBuckets = 1000

// Field is a transform of a column.
type Field struct {
	Column    string    `json:"column"`
	Transform Transform `json:"transform"`
	Buckets   int32     `json:"buckets,omitempty"`
}

var call = regexp.MustCompile(`^(?i)(\w+)\s*\(\s*(?:(\d+)\s*,\s*)?(.+?)\s*\)$`)

// Parse reads a field as String spells it.
func Parse(text string) (Field, error) {
	text = strings.TrimSpace(text)
	parts := call.FindStringSubmatch(text)
	if parts == nil {
		parts = []string{text, string(Identity), "", text}
	}
	f := Field{Column: Unquote(parts[3]), Transform: Transform(strings.ToLower(parts[1]))}
	switch f.Transform {
	case Identity, Hour, Day, Month, Year:
		if parts[2] == "" && f.Column != "" {
			return f, nil
		}
	case Bucket:
		if count, err := strconv.Atoi(parts[2]); err == nil && 0 < count && count <= maxBuckets {
			f.Buckets = int32(count)
			return f, nil
		}
	}
	return Field{}, fmt.Errorf("cannot partition by %q: write COLUMN, hour(COLUMN), day(COLUMN), month(COLUMN), year(COLUMN), "+
		"or bucket(N, COLUMN) with N from 1 to %d", text, maxBuckets)
}

// Unquote returns the name that SQL spells as text.
func Unquote(text string) string {
	if text = strings.TrimSpace(text); len(text) >= 2 && text[0] == '"' && text[len(text)-1] == '"' {
		return strings.ReplaceAll(text[1:len(text)-1], `""`, `"`)
	}
	return text
}

func (f Field) String() string {
	name := f.Column
	if strings.ContainsAny(name, `(), "`) {
		name = `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
	}
	switch f.Transform {
	case Identity:
		return name
	case Bucket:
		return fmt.Sprintf("bucket(%d, %s)", f.Buckets, name)
	default:
		return fmt.Sprintf("%s(%s)", f.Transform, name)
	}
}

// Takes reports whether the transform applies to a type.
func (f Field) Takes(t arrow.DataType) bool {
	switch f.Transform {
	case Identity:
		return scalar.Holds(t)
	case Bucket:
		return scalar.Holds(t) && !scalar.IsFloat(t) && t.ID() != arrow.BOOL
	case Hour:
		return t.ID() == arrow.TIMESTAMP
	default:
		return t.ID() == arrow.TIMESTAMP || t.ID() == arrow.DATE32
	}
}

// Apply returns the partition value of v, whose type the transform takes.
func (f Field) Apply(t arrow.DataType, v scalar.Value) scalar.Value {
	if v == nil || f.Transform == Identity {
		return v
	}
	if of, ok := t.(*arrow.TimestampType); ok && of.Unit == arrow.Nanosecond {
		v = scalar.Int64(time.Unix(0, v.Int()).UnixMicro())
	}
	if f.Transform == Bucket {
		if t.ID() == arrow.INT32 || t.ID() == arrow.DATE32 {
			v = scalar.Int64(v.Int())
		}
		return scalar.Int32(int32(murmur3.Sum32(v)&math.MaxInt32) % f.Buckets)
	}
	const secondsPerHour, secondsPerDay = 60 * 60, 24 * 60 * 60
	at := time.UnixMicro(v.Int()).UTC()
	if t.ID() == arrow.DATE32 {
		at = time.Unix(v.Int()*secondsPerDay, 0).UTC()
	}
	switch years := int32(at.Year() - 1970); f.Transform {
	case Hour:
		return scalar.Int32(floorDivide(at.Unix(), secondsPerHour))
	case Day:
		return scalar.Int32(floorDivide(at.Unix(), secondsPerDay))
	case Month:
		return scalar.Int32(12*years + int32(at.Month()-time.January))
	default:
		return scalar.Int32(years)
	}
}

func floorDivide(n, by int64) int32 {
	if n < 0 {
		n -= by - 1
	}
	return int32(n / by)
}

// Values is a partition: a value for each field.
type Values []scalar.Value

// AppendKey appends bytes that are equal only for equal partitions.
func (p Values) AppendKey(key []byte) []byte {
	for _, v := range p {
		if v != nil {
			key = append(append(strconv.AppendInt(key, int64(len(v)), 10), ':'), v...)
		}
		key = append(key, ',')
	}
	return key
}
