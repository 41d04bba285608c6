package packet

import (
	"fmt"
	"net/netip"

	"github.com/gopacket/gopacket/layers"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

func (d *decoding) network(etherType uint16) error {
	switch etherType {
	case etherIPv4:
		return d.ipv4()
	case etherIPv6:
		return d.ipv6()
	case etherARP:
		d.protocol = "arp"
	}
	d.Add("ether_type", record.Int(etherType))
	return nil
}

func (d *decoding) ipv4() error {
	const fixedBytes, moreFragments, fragmentOffset = 20, 0x2000, 0x1fff
	header, err := d.take("IPv4", fixedBytes)
	if err != nil {
		return err
	}
	size, total := int(header[0]&15)*4, int(be.Uint16(header[2:]))
	if header[0]>>4 != 4 || size < fixedBytes || total != 0 && total < size {
		return fmt.Errorf("the IPv4 header is malformed: version %d, %d bytes of header, %d in all", header[0]>>4, size, total)
	}
	if _, err := d.take("IPv4 options", size-fixedBytes); err != nil {
		return err
	}
	if total != 0 { // a card that segments TCP leaves it zero
		d.trim(total - size)
	}
	d.addIP(4, netip.AddrFrom4([4]byte(header[12:])), netip.AddrFrom4([4]byte(header[16:])), header[8])
	fragment := be.Uint16(header[6:])
	return d.transport(layers.IPProtocol(header[9]), fragment&(moreFragments|fragmentOffset) != 0, int(fragment&fragmentOffset)*8)
}

func (d *decoding) ipv6() error {
	header, err := d.take("IPv6", 40)
	if err != nil {
		return err
	}
	if length := int(be.Uint16(header[4:])); length != 0 {
		d.trim(length)
	}
	d.addIP(6, netip.AddrFrom16([16]byte(header[8:])), netip.AddrFrom16([16]byte(header[24:])), header[7])
	next, fragmented, offset := layers.IPProtocol(header[6]), false, 0
	for offset == 0 && isExtension(next) {
		extension, err := d.take("IPv6 extension", 8)
		if err != nil {
			return err
		}
		more := int(extension[1]) * 8
		switch next {
		case layers.IPProtocolIPv6Fragment:
			more, fragmented, offset = 0, true, int(be.Uint16(extension[2:])&^7)
		case layers.IPProtocolAH:
			more /= 2
		}
		if _, err := d.take("IPv6 extension", more); err != nil {
			return err
		}
		next = layers.IPProtocol(extension[0])
	}
	return d.transport(next, fragmented, offset)
}

func isExtension(p layers.IPProtocol) bool {
	return p == layers.IPProtocolIPv6HopByHop || p == layers.IPProtocolIPv6Routing || p == layers.IPProtocolIPv6Fragment ||
		p == layers.IPProtocolIPv6Destination || p == layers.IPProtocolAH
}

// trim leaves out the padding of a short frame.
func (d *decoding) trim(length int) { d.rest = d.rest[:min(length, len(d.rest))] }

func (d *decoding) addIP(version int, source, destination netip.Addr, ttl byte) {
	d.protocol, d.source, d.destination = "ip", source, destination
	d.Add("ip_version", record.Int(version))
	d.Add("src_ip", d.batch.Address(source))
	d.Add("dst_ip", d.batch.Address(destination))
	d.Add("ttl", record.Int(ttl))
}
