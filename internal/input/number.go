package input

import (
	"encoding/json"
	"regexp"
	"strings"
)

// Decimal says which mark stands before a fraction in CSV. Naming one also lets
// numbers group their thousands.
type Decimal string

// The choices of Decimal.
const (
	DecimalAuto  Decimal = "auto"  // numbers as JSON spells them; a column spelled another way is an error
	DecimalPoint Decimal = "point" // 1,234.5
	DecimalComma Decimal = "comma" // 1.234,5
)

// groupedNumber captures a number's sign, its whole part, its fraction and its exponent.
var groupedNumber = map[Decimal]*regexp.Regexp{
	DecimalPoint: regexp.MustCompile(`^([-−]?)(0|[1-9]\d*|[1-9]\d{0,2}(?:[,'\p{Zs}]\d{3})+)(?:\.(\d+))?([eE][-+]?\d+)?$`),
	DecimalComma: regexp.MustCompile(`^([-−]?)(0|[1-9]\d*|[1-9]\d{0,2}(?:[.'\p{Zs}]\d{3})+)(?:,(\d+))?([eE][-+]?\d+)?$`),
}

// number returns a trimmed cell as JSON spells it, if it is a number.
func (d Decimal) number(cell string) (spelled string, ok bool) {
	pattern := groupedNumber[d]
	if pattern == nil {
		return cell, cell != "" && (cell[0] == '-' || isDigit(rune(cell[0]))) && json.Valid([]byte(cell))
	}
	parts := pattern.FindStringSubmatch(cell)
	if parts == nil {
		return "", false
	}
	sign, whole, fraction, exponent := parts[1], parts[2], parts[3], parts[4]
	if sign != "" {
		spelled = "-"
	}
	spelled += strings.Join(strings.FieldsFunc(whole, func(r rune) bool { return !isDigit(r) }), "")
	if fraction != "" {
		spelled += "." + fraction
	}
	return spelled + exponent, true
}

func isDigit(r rune) bool { return '0' <= r && r <= '9' }
