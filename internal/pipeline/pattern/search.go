package pattern

const (
	lanes        = 4
	minLaneBytes = 16
)

// search adds the patterns that have a match which starts from first and before
// end. An end beyond the data takes in the empty match that may follow it.
func (d *dfa) search(data []byte, first, end int, found bitset) {
	d.resume(data, d.startRow(data, first), first, end, found)
}

// resume is search from a state and position.
func (d *dfa) resume(data []byte, row uint32, at, end int, found bitset) {
	classes := uint32(len(d.examples))
	more := true
	if end <= len(data) {
		if row, more = d.walk(data[at:end], row, found); more {
			row, more = d.step(row, classes-2, found)
		}
		at = end
	}
	if more {
		row, more = d.walk(data[at:], row, found)
	}
	if more {
		d.step(row, classes-1, found)
	}
}

func (d *dfa) walk(data []byte, row uint32, found bitset) (_ uint32, more bool) {
	for {
		if row, data = skim(d.table, &d.classOf, data, row); len(data) == 0 {
			return row, true
		}
		if row, more = d.step(row, uint32(d.classOf[data[0]]), found); !more {
			return row, false
		}
		data = data[1:]
	}
}

// skim takes ordinary steps, and returns the data from the first that is notable or unknown.
//
//go:noinline
func skim(table []uint32, classOf *[256]uint8, data []byte, row uint32) (uint32, []byte) {
	for at, c := range data {
		step := table[row+uint32(classOf[c])]
		if step >= notable {
			return row, data[at:]
		}
		row = step
	}
	return row, nil
}

// searchAll searches all the data. Each step waits for the look-up before it,
// so it searches four quarters in step, and the processor overlaps their waits.
func (d *dfa) searchAll(data []byte, found bitset) {
	size := len(data) / lanes
	if size < minLaneBytes || len(d.floating) == 0 {
		d.search(data, 0, len(data)+1, found)
		return
	}
	var rows [lanes]uint32
	for lane := range rows {
		rows[lane] = d.startRow(data, lane*size)
	}
	done, forgotten := skimLanes(d.table, &d.classOf, data, size, &rows), d.forgotten
	for lane, row := range rows {
		first, end := lane*size, (lane+1)*size
		if lane == lanes-1 {
			end = len(data) + 1
		}
		if d.forgotten == forgotten {
			d.resume(data, row, first+done, end, found)
		} else {
			d.search(data, first, end, found)
		}
	}
}

// skimLanes is skim for four runs of data. It returns how far all of them came.
func skimLanes(table []uint32, classOf *[256]uint8, data []byte, size int, rows *[lanes]uint32) (at int) {
	a, b, c, d := data[:size], data[size:][:size], data[2*size:][:size], data[3*size:][:size]
	p, q, r, s := rows[0], rows[1], rows[2], rows[3]
	for ; at < size; at++ {
		w, x := table[p+uint32(classOf[a[at]])], table[q+uint32(classOf[b[at]])]
		y, z := table[r+uint32(classOf[c[at]])], table[s+uint32(classOf[d[at]])]
		if w|x|y|z >= notable {
			break
		}
		p, q, r, s = w, x, y, z
	}
	*rows = [lanes]uint32{p, q, r, s}
	return at
}
