package entropy

// weighPortably returns the sum of weight over the counts of each byte value.
// Neighbouring bytes count in separate tables, so that a run of one value does not wait on one counter.
func weighPortably(data []byte) (sum float64) {
	var counts [4][256]uint32
	for ; len(data) >= 8; data = data[8:] {
		counts[0][data[0]]++
		counts[1][data[1]]++
		counts[2][data[2]]++
		counts[3][data[3]]++
		counts[0][data[4]]++
		counts[1][data[5]]++
		counts[2][data[6]]++
		counts[3][data[7]]++
	}
	for _, c := range data {
		counts[0][c]++
	}
	for c := range 256 {
		sum += weight(counts[0][c] + counts[1][c] + counts[2][c] + counts[3][c])
	}
	return sum
}
