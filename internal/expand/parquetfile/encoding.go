package parquetfile

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
)

const (
	// sampleValues is how many values decide whether a column has a dictionary.
	sampleValues = 1024
	// minUses is how often a row group should use each entry of a dictionary, on average.
	minUses = 16
)

// repeatsOften reports whether a dictionary would save more than it costs, in a row group of that many rows.
func repeatsOften(sample arrow.Array, groupRows int) bool {
	var c census
	switch a := sample.(type) {
	case *array.String:
		c = takeCensus(a, a.Value)
	case *array.Binary:
		c = takeCensus(a, a.ValueString)
	case *array.Int64:
		c = takeCensus(a, a.Value)
	case *array.Float64:
		c = takeCensus(a, a.Value)
	}
	return c.distinct < c.values/3 || c.values == sampleValues && c.distinctInAll()*minUses <= groupRows
}

// census counts a sample's values, and the distinct ones by how often they come.
type census struct{ values, distinct, once, twice int }

func takeCensus[T comparable](a arrow.Array, value func(int) T) (c census) {
	uses := map[T]int{}
	for i := 0; i < a.Len() && c.values < sampleValues; i++ {
		if a.IsValid(i) {
			uses[value(i)]++
			c.values++
		}
	}
	c.distinct = len(uses)
	for _, n := range uses {
		switch n {
		case 1:
			c.once++
		case 2:
			c.twice++
		}
	}
	return c
}

// distinctInAll adds a guess at the values that the sample missed, by Chao's estimator.
func (c census) distinctInAll() int { return c.distinct + c.once*(c.once-1)/(2*(c.twice+1)) }
