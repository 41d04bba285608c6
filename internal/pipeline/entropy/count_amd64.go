package entropy

import "golang.org/x/sys/cpu"

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasFMA

func weigh(data []byte) float64 {
	if hasVectors {
		return float64(weighAVX2(data))
	}
	return weighPortably(data)
}

// weighAVX2 is weighPortably with the logarithms taken eight at a time, which is most of the work for a packet.
//
//go:noescape
func weighAVX2(data []byte) float32
