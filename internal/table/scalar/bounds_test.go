package scalar_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/table/scalar"
)

// boundsOf includes all but the first of some values, one in four of which is made NULL. It also returns the others.
func boundsOf[T any](r *rand.Rand, b interface {
	array.Builder
	AppendValues([]T, []bool)
}, next func() T,
) (bounds scalar.Bounds, present []T) {
	values := make([]T, 1+r.IntN(40))
	valid := make([]bool, len(values))
	for i := range values {
		if values[i], valid[i] = next(), r.IntN(4) > 0; valid[i] && i > 0 {
			present = append(present, values[i])
		}
	}
	b.AppendValues(values, valid)
	bounds.Include(array.NewSlice(b.NewArray(), 1, int64(len(values))))
	return bounds, present
}

func TestBoundsOfTextAreItsExtremes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		prefix := strings.Repeat("p", r.IntN(12))
		bounds, present := boundsOf(r, array.NewStringBuilder(memory.DefaultAllocator), func() (text string) {
			if r.IntN(30) > 0 {
				text = prefix
			}
			for range r.IntN(5) {
				text += []string{"\x00", "a", "p", "é", "aaaaaaaa"}[r.IntN(5)]
			}
			return text
		})
		var want scalar.Bounds
		if len(present) > 0 {
			want = scalar.Bounds{Low: append(scalar.Value{}, slices.Min(present)...), High: append(scalar.Value{}, slices.Max(present)...)}
		}
		check.Same(t, "bounds", bounds, want)
	}
}

func TestBoundsOfDoublesLeaveOutNaN(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for range 2000 {
		bounds, present := boundsOf(r, array.NewFloat64Builder(memory.DefaultAllocator), func() float64 {
			return []float64{math.NaN(), math.Inf(-1), r.NormFloat64(), r.NormFloat64()}[r.IntN(4)]
		})
		if present = slices.DeleteFunc(present, math.IsNaN); len(present) == 0 {
			check.Same(t, "bounds of nothing", bounds, scalar.Bounds{})
		} else {
			check.Equal(t, "bounds", [2]float64{bounds.Low.Float(), bounds.High.Float()}, [2]float64{slices.Min(present), slices.Max(present)})
		}
	}
}

func TestFalseIsBelowTrue(t *testing.T) {
	flags, _, err := array.FromJSON(memory.DefaultAllocator, arrow.FixedWidthTypes.Boolean, strings.NewReader("[null, true, false, true]"))
	check.OK(t, err)
	var bounds scalar.Bounds
	bounds.Include(flags)
	check.Same(t, "bounds", bounds, scalar.Bounds{Low: scalar.Value{0}, High: scalar.Value{1}})
}
