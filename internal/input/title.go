package input

import (
	"bufio"
	"bytes"
	"slices"
)

const maxTitleRows = 10

// titleRows returns how many rows at the start of a CSV file are plainly a
// title, not counting blank ones. Such rows have only a first cell, and are
// followed by a full row of names as wide as the rest. That alone could be a
// table with one name, so the names must also be set apart: by a blank line
// above them, or by numbers below.
func titleRows(text []byte, delimiter byte) int {
	r := rowReader{r: bufio.NewReader(bytes.NewReader(text)), delimiter: delimiter}
	titles, afterBlank := 0, false
	for {
		row, _, err := r.next(len(text) + 1)
		if err != nil || titles > maxTitleRows {
			return 0
		}
		if countFilled(row) > 1 {
			break
		}
		if afterBlank = blank(row); !afterBlank {
			if titles++; !filled(row[0]) {
				return 0
			}
		}
	}
	rows := sampleRows(text, delimiter, titles+shapeRows)[titles:]
	header, below := rows[0], rows[1:]
	width, _ := usualWidth(below)
	isNames := countFilled(header) == width && !holdsNumber(header)
	if isNames && (afterBlank || slices.ContainsFunc(below, holdsNumber)) {
		return titles
	}
	return 0
}

func holdsNumber(row []string) bool {
	return slices.ContainsFunc(row, func(cell string) bool {
		point, _ := readCell(cell, DecimalPoint)
		comma, _ := readCell(cell, DecimalComma)
		return point == number || comma == number
	})
}
