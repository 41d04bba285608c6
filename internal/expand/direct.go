package expand

import "github.com/penstock-io/penstock/internal/expand/column"

const (
	// After so many surprises in a row, only one message in directRetryRows is tried directly.
	maxSurprises    = 2
	directRetryRows = 16

	// surprised is what a direct scan returns when it gives up.
	surprised = -1
)

// fillDirectly fills the inferred columns as it scans a message, with no tape.
// That serves most messages: those in which each key is known, comes once, and has a value
// that fits. With any other it leaves the row as it was, and reports false.
func (e *expander) fillDirectly(message []byte, row int) bool {
	if e.schema.Closed || len(e.plan.bindings) > 0 || e.surprises >= maxSurprises && row%directRetryRows != 0 {
		return false
	}
	e.attempt++
	e.leftovers.reset()
	start, err := checkStart(message)
	if err == nil && peek(message, start) == '{' && checkEnd(message, e.directObject(message, start, e.root, row)) == nil && len(e.leftovers.misfits) == 0 {
		e.surprises = 0
		return true
	}
	e.surprises++
	e.unfill(e.root, row)
	return false
}

// unfill takes back what the attempt has put under n.
func (e *expander) unfill(n *node, row int) {
	for _, c := range n.children {
		if c.lastAttempt != e.attempt {
			continue
		}
		for _, v := range [...]*column.Vector{c.vector, c.structVector} {
			if v != nil {
				v.Truncate(row)
			}
		}
		e.unfill(c, row)
	}
}

// directObject scans the object at i, which is owner's value.
func (e *expander) directObject(data []byte, i int, owner *node, row int) int {
	if owner.depth >= maxDepth {
		return surprised
	}
	if i = skipSpace(data, i+1); peek(data, i) == '}' {
		return i + 1
	}
	for predicted := &owner.first; ; {
		n := *predicted
		if n != nil && (n.quoted.shortAt(data, i) || hasPrefix(data[i:], n.quoted.text)) {
			i += len(n.quoted.text)
		} else if n, i = e.knownKey(data, i, owner); n == nil {
			return surprised
		} else {
			*predicted = n
		}
		if n.lastAttempt == e.attempt {
			return surprised
		}
		n.lastAttempt, predicted = e.attempt, &n.next

		// The commonest values are sure to fit, and to leave their column's shape alone.
		start := skipSpace(data, i)
		switch c := peek(data, start); {
		case c == '"' && n.plain == column.Varchar:
			if i = skipPlain(data, start+1); peek(data, i) == '"' {
				n.vector.PadTo(row)
				n.vector.AppendBytes(data[start+1 : i])
				i++
				break
			}
			i = e.directValue(data, start, n, row)
		case c != 'n' && (n.plain == column.BigInt || n.plain == column.Double):
			if i = directNumber(data, start, n, row); i < 0 {
				i = e.directValue(data, start, n, row)
			}
		default:
			i = e.directValue(data, start, n, row)
		}

		switch i = skipSpace(data, i); peek(data, i) {
		case ',':
			i = skipSpace(data, i+1)
		case '}':
			return i + 1
		default:
			return surprised
		}
	}
}

// knownKey scans a key and returns its node under owner, if it has one.
func (e *expander) knownKey(data []byte, i int, owner *node) (*node, int) {
	key, _, end := scanKey(data, i)
	if end < 0 {
		return nil, end
	}
	e.keys = appendUnescaped(e.keys[:0], key)
	return owner.children[string(e.keys)], end
}

// directValue scans any value of n.
func (e *expander) directValue(data []byte, start int, n *node, row int) int {
	if peek(data, start) == '{' {
		n.appendStruct(row)
		return e.directObject(data, start, n, row)
	}
	switch t, end := scanValue(data, start, n.depth); {
	case end < 0:
	case t == tokenNull, !e.needsAll && n.vector == nil, n.hasColumn() && e.fill(n, row, t, data[start:end]):
		return end
	}
	return surprised
}

// directNumber scans and stores a number that has few digits and no exponent. It stores nothing else.
func directNumber(data []byte, start int, n *node, row int) (end int) {
	first := start
	if peek(data, first) == '-' {
		first++
	}
	mantissa, point := addDigits(0, data, first)
	if end = point; peek(data, point) == '.' && n.plain == column.Double {
		mantissa, end = addDigits(mantissa, data, point+1)
	}
	next := peek(data, end)
	if point == first || end == point+1 || end-first > doubleDigits || data[first] == '0' && point > first+1 || next == '.' || next|lowerCase == 'e' {
		return surprised
	}
	if first > start {
		if mantissa == 0 {
			return surprised // the sign would be lost
		}
		mantissa = -mantissa
	}
	if n.vector.PadTo(row); n.plain == column.BigInt {
		n.vector.AppendInt64(mantissa)
	} else {
		n.vector.AppendDouble(float64(mantissa) / powersOfTen[max(0, end-point-1)])
	}
	return end
}

// addDigits puts the digits from i on after those of a number, which may overflow.
func addDigits(number int64, data []byte, i int) (_ int64, end int) {
	for ; uint(i) < uint(len(data)) && isDigit(data[i]); i++ {
		number = number*10 + int64(data[i]-'0')
	}
	return number, i
}
