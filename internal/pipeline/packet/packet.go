// Package packet decodes a captured packet into fields: the link layer, VLAN
// tags, IPv4 or IPv6, TCP, UDP, ICMP and DNS. It goes as deep as it understands,
// and the rest is the payload. Each packet stands alone: neither fragments nor
// TCP streams are put together.
package packet

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"net/netip"

	"github.com/gopacket/gopacket/layers"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const (
	etherIPv4 = 0x0800
	etherARP  = 0x0806
	etherIPv6 = 0x86dd
)

var be = binary.BigEndian

// A decoding is the work on one packet.
type decoding struct {
	Decoder
	*record.Record
	batch *record.Batch

	rest     []byte // what no layer has taken yet
	protocol string // the highest so far

	source, destination         netip.Addr
	sourcePort, destinationPort uint16
}

// Decoder decodes packets.
type Decoder struct {
	DNSPorts []uint16
}

// Decode replaces a packet's bytes with its fields. Unless it has a key, it gets
// one that both directions of its conversation share.
func (c Decoder) Decode(b *record.Batch, r *record.Record) error {
	r.Replace(r.Value)
	d := decoding{Decoder: c, Record: r, batch: b, rest: r.Value, protocol: "other"}
	if !r.Capture.Time.IsZero() {
		r.Add("time", b.Time(r.Capture.Time))
	}
	r.Add("length", record.Int(max(r.Capture.WireBytes, len(r.Value))))
	etherType, err := d.link(layers.LinkType(r.Capture.LinkType))
	if err == nil {
		err = d.network(etherType)
	}
	if err != nil {
		return err
	}
	r.Add("protocol", b.String(d.protocol))
	if r.Capture.WireBytes > len(r.Value) {
		r.Add("truncated", record.Bool(true))
	}
	r.Add("payload_length", record.Int(len(d.rest)))
	r.Add("payload", record.Bytes(d.rest))
	if r.Key == nil && d.source.IsValid() {
		r.Key = d.conversation()
	}
	return nil
}

func (d *decoding) conversation() []byte {
	low, high := netip.AddrPortFrom(d.source, d.sourcePort), netip.AddrPortFrom(d.destination, d.destinationPort)
	if low.Compare(high) > 0 {
		low, high = high, low
	}
	return d.batch.Keep(high.AppendTo(append(low.AppendTo(d.batch.Spare(128)), '-')))
}

// take returns the next header.
func (d *decoding) take(layer string, size int) ([]byte, error) {
	if len(d.rest) < size {
		return nil, fmt.Errorf("the packet ends %d bytes into its %s header of %d", len(d.rest), layer, size)
	}
	header := d.rest[:size]
	d.rest = d.rest[size:]
	return header, nil
}

// link returns the EtherType of what the link layer carries.
func (d *decoding) link(kind layers.LinkType) (uint16, error) {
	var size, typeAt int
	switch kind {
	case layers.LinkTypeEthernet:
		size, typeAt = 14, 12
	case layers.LinkTypeLinuxSLL:
		size, typeAt = 16, 14
	case layers.LinkTypeLinuxSLL2:
		size, typeAt = 20, 0
	case layers.LinkTypeNull, layers.LinkTypeLoop: // each system numbers IPv6 its own way, so the packet must say
		_, err := d.take("loopback", 4)
		return d.ipVersion(), err
	case layers.LinkTypeRaw, layers.LinkTypeIPv4, layers.LinkTypeIPv6, 12, 14: // the last two are BSD's raw IP
		return d.ipVersion(), nil
	default:
		return 0, fmt.Errorf("link type %d is not one of Ethernet, Linux cooked, loopback and raw IP", kind)
	}
	header, err := d.take("link", size)
	if err != nil {
		return 0, err
	}
	if kind == layers.LinkTypeEthernet {
		d.addMAC("src_mac", header[6:12])
		d.addMAC("dst_mac", header[:6])
	}
	return d.vlans(be.Uint16(header[typeAt:]))
}

func (d *decoding) ipVersion() uint16 {
	if len(d.rest) > 0 && d.rest[0]>>4 == 6 {
		return etherIPv6
	}
	return etherIPv4
}

func (d *decoding) vlans(etherType uint16) (uint16, error) {
	for name := "vlan"; etherType == 0x8100 || etherType == 0x88a8 || etherType == 0x9100; name = "inner_vlan" {
		tag, err := d.take("VLAN", 4)
		if err != nil {
			return 0, err
		}
		d.Set(name, record.Int(be.Uint16(tag)&0xfff))
		etherType = be.Uint16(tag[2:])
	}
	return etherType, nil
}

func (d *decoding) addMAC(name string, address []byte) {
	text := d.batch.Spare(3 * len(address))
	for i := range address {
		text = append(hex.AppendEncode(text, address[i:i+1]), ':')
	}
	d.Add(name, record.Text(d.batch.Keep(text[:len(text)-1])))
}
