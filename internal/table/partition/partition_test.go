package partition

import (
	"math"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// The hashes are the examples in Appendix B of Iceberg's specification.
func TestBucketsAreIcebergs(t *testing.T) {
	instant := time.Date(2017, 11, 16, 22, 31, 8, 0, time.UTC)
	for _, tc := range []struct {
		of    arrow.DataType
		value scalar.Value
		hash  int32
	}{
		{arrow.PrimitiveTypes.Int32, scalar.Int32(34), 2017239379},
		{arrow.PrimitiveTypes.Int64, scalar.Int64(34), 2017239379},
		{&arrow.Decimal128Type{Precision: 9, Scale: 2}, scalar.Decimal128(decimal128.FromI64(1420)), -500754589},
		{arrow.FixedWidthTypes.Date32, scalar.Int32(int32(instant.Unix() / 86400)), -653330422},
		{arrow.FixedWidthTypes.Timestamp_us, scalar.Int64(instant.UnixMicro()), -2047944441},
		{arrow.BinaryTypes.String, scalar.Value("iceberg"), 1210000089},
		{arrow.BinaryTypes.Binary, scalar.Value{0, 1, 2, 3}, -188683207},
	} {
		got := Field{Transform: Bucket, Buckets: 997}.Apply(tc.of, tc.value)
		check.Equal(t, tc.of.String(), got.Int(), int64(tc.hash&math.MaxInt32%997))
	}
}

func TestTimesRoundDown(t *testing.T) {
	for transform, want := range map[Transform][2]int64{Hour: {-1, 419686}, Day: {-1, 17486}, Month: {-1, 574}, Year: {-1, 47}} {
		for i, micros := range []int64{-1, 1510871468000000} {
			got := Field{Transform: transform}.Apply(arrow.FixedWidthTypes.Timestamp_us, scalar.Int64(micros))
			check.Equal(t, string(transform), got.Int(), want[i])
		}
	}
}

func TestParse(t *testing.T) {
	for _, text := range []string{"a", "day(ts)", "bucket(16, id)", `"f(x)"`, `hour("a, ""b""")`} {
		check.Equal(t, "spelling", check.Must(Parse(text)).String(), text)
	}
	for _, text := range []string{"", "week(ts)", "bucket(id)", "bucket(0, id)", "day(3, ts)"} {
		_, err := Parse(text)
		check.Equal(t, text+" is refused", err != nil, true)
	}
}
