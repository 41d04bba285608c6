//go:build !amd64

package entropy

func weigh(data []byte) float64 { return weighPortably(data) }
