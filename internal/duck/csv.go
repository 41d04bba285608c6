package duck

import "bytes"

// AppendCSVField appends text as a field of CSV. Empty text is quoted, to tell it from NULL.
func AppendCSVField(dst, field []byte) []byte {
	if len(field) > 0 && !bytes.ContainsAny(field, "\",\r\n") {
		return append(dst, field...)
	}
	dst = append(dst, '"')
	for piece := range bytes.SplitAfterSeq(field, []byte{'"'}) {
		if dst = append(dst, piece...); bytes.HasSuffix(piece, []byte{'"'}) {
			dst = append(dst, '"')
		}
	}
	return append(dst, '"')
}
