package pcapfilter

import (
	"encoding/binary"
	"fmt"
	"math"
	"net/netip"
	"slices"

	"golang.org/x/net/bpf"
)

const (
	maxInstructions = 4096 // Linux's limit
	ethernetBytes   = 14
	ipv6Bytes       = 40
)

// A program is built from its end backwards, so that every jump's target is already placed.
type program struct {
	reversed []bpf.Instruction
	ipStart  uint32
}

// A label is an instruction's place in program.reversed.
type label int

// A condition adds code that goes on to yes or no, and returns where that begins.
type condition func(p *program, yes, no label) label

// Compile returns the filter for Ethernet frames, or else for bare IP packets.
func (f Filter) Compile(ethernet bool) ([]bpf.RawInstruction, error) {
	p := new(program)
	if ethernet {
		p.ipStart = ethernetBytes
	}
	no, yes := p.prepend(bpf.RetConstant{}), p.prepend(bpf.RetConstant{Val: math.MaxInt32})
	if f.root != nil {
		p.jump(f.root(p, yes, no))
	}
	if len(p.reversed) > maxInstructions {
		return nil, fmt.Errorf("the filter takes %d instructions and the kernel allows %d; do some of it in a filter stage", len(p.reversed), maxInstructions)
	}
	slices.Reverse(p.reversed)
	return bpf.Assemble(p.reversed)
}

func (p *program) prepend(instructions ...bpf.Instruction) label {
	for _, each := range slices.Backward(instructions) {
		p.reversed = append(p.reversed, each)
	}
	return label(len(p.reversed) - 1)
}

func (p *program) distance(to label) int { return len(p.reversed) - 1 - int(to) }

func (p *program) jump(to label) label { return p.prepend(bpf.Jump{Skip: uint32(p.distance(to))}) }

// test loads a number and compares it. A conditional jump reaches only 255 instructions, so a far one goes by a plain jump.
func (p *program) test(yes, no label, how bpf.JumpTest, value uint32, load ...bpf.Instruction) label {
	if max(p.distance(yes), p.distance(no)) > math.MaxUint8 {
		yes, no = p.jump(yes), p.jump(no)
	}
	p.prepend(bpf.JumpIf{Cond: how, Val: value, SkipTrue: uint8(p.distance(yes)), SkipFalse: uint8(p.distance(no))})
	return p.prepend(load...)
}

func allOf(conditions ...condition) condition {
	return func(p *program, yes, no label) label {
		for _, c := range slices.Backward(conditions) {
			yes = c(p, yes, no)
		}
		return yes
	}
}

func anyOf(conditions ...condition) condition {
	return func(p *program, yes, no label) label {
		for _, c := range slices.Backward(conditions) {
			no = c(p, yes, no)
		}
		return no
	}
}

func not(c condition) condition {
	return func(p *program, yes, no label) label { return c(p, no, yes) }
}

// ipField compares the masked bytes at an offset in the IP header.
func ipField(offset uint32, size int, mask, value uint32) condition {
	return func(p *program, yes, no label) label {
		return p.test(yes, no, bpf.JumpEqual, value, bpf.LoadAbsolute{Off: p.ipStart + offset, Size: size}, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: mask})
	}
}

func network(etherType, ipVersion uint32) condition {
	return func(p *program, yes, no label) label {
		if p.ipStart == 0 {
			return ipField(0, 1, 0xf0, ipVersion<<4)(p, yes, no)
		}
		return p.test(yes, no, bpf.JumpEqual, etherType, bpf.LoadAbsolute{Off: ethernetBytes - 2, Size: 2})
	}
}

var ipv4, ipv6 = network(0x0800, 4), network(0x86dd, 6)

func overIPv4(protocol uint32) condition { return allOf(ipv4, ipField(9, 1, 0xff, protocol)) }
func overIPv6(protocol uint32) condition { return allOf(ipv6, ipField(6, 1, 0xff, protocol)) }

const icmp, tcp, udp, icmp6 = 1, 6, 17, 58

func protocolIs(name string) condition {
	return map[string]condition{
		"ip": ipv4, "ip6": ipv6, "arp": network(0x0806, 0), "icmp": overIPv4(icmp), "icmp6": overIPv6(icmp6),
		"tcp": anyOf(overIPv4(tcp), overIPv6(tcp)), "udp": anyOf(overIPv4(udp), overIPv6(udp)),
	}[name]
}

// onSide tests the source, the destination, or either.
func onSide(side string, source, destination condition) condition {
	switch side {
	case "src":
		return source
	case "dst":
		return destination
	default:
		return anyOf(source, destination)
	}
}

func addressWithin(side string, prefix netip.Prefix) condition {
	at := func(offset uint32) condition {
		var words []condition
		for word, bits := prefix.Addr().AsSlice(), prefix.Bits(); bits > 0; word, bits, offset = word[4:], bits-32, offset+4 {
			words = append(words, ipField(offset, 4, math.MaxUint32<<max(32-bits, 0), binary.BigEndian.Uint32(word)))
		}
		return allOf(words...)
	}
	if prefix.Addr().Is4() {
		return allOf(ipv4, onSide(side, at(12), at(16)))
	}
	return allOf(ipv6, onSide(side, at(8), at(24)))
}

func portWithin(side string, low, high uint32) condition {
	at := func(offset uint32, isIPv4 bool) condition {
		return func(p *program, yes, no label) label {
			load := []bpf.Instruction{bpf.LoadAbsolute{Off: p.ipStart + ipv6Bytes + offset, Size: 2}}
			if isIPv4 {
				load = []bpf.Instruction{bpf.LoadMemShift{Off: p.ipStart}, bpf.LoadIndirect{Off: p.ipStart + offset, Size: 2}}
			}
			return p.test(p.test(no, yes, bpf.JumpGreaterThan, high), no, bpf.JumpGreaterOrEqual, low, load...)
		}
	}
	firstFragment := ipField(6, 2, 0x1fff, 0)
	return anyOf(
		allOf(anyOf(overIPv4(tcp), overIPv4(udp)), firstFragment, onSide(side, at(0, true), at(2, true))),
		allOf(anyOf(overIPv6(tcp), overIPv6(udp)), onSide(side, at(0, false), at(2, false))),
	)
}
