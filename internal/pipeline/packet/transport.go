package packet

import (
	"fmt"
	"slices"

	"github.com/gopacket/gopacket/layers"

	"github.com/penstock-io/penstock/internal/pipeline/record"
)

var (
	transportNames = [256]string{
		layers.IPProtocolTCP: "tcp", layers.IPProtocolUDP: "udp", layers.IPProtocolICMPv4: "icmp", layers.IPProtocolICMPv6: "icmp6",
	}
	tcpFlags = [8]string{"FIN", "SYN", "RST", "PSH", "ACK", "URG", "ECE", "CWR"}
)

func (d *decoding) transport(protocol layers.IPProtocol, fragmented bool, offset int) error {
	d.Add("ip_protocol", record.Int(protocol))
	if fragmented {
		d.Add("fragment_offset", record.Int(offset))
	}
	name := transportNames[protocol]
	if name == "" {
		return nil
	}
	d.protocol = name
	d.Add("transport", d.batch.String(name))
	switch {
	case offset > 0: // the header is in the first fragment
		return nil
	case protocol == layers.IPProtocolTCP:
		return d.tcp()
	case protocol == layers.IPProtocolUDP:
		return d.udp()
	default:
		return d.icmp()
	}
}

func (d *decoding) tcp() error {
	const fixedBytes = 20
	header, err := d.take("TCP", fixedBytes)
	if err != nil {
		return err
	}
	size := int(header[12]>>4) * 4
	if size < fixedBytes {
		return fmt.Errorf("the TCP header is malformed: it claims to have %d bytes", size)
	}
	d.rest = d.rest[min(size-fixedBytes, len(d.rest)):] // a short snapshot may end among the options
	d.addPorts(header)
	flags := d.batch.Spare(4 * len(tcpFlags))
	for bit, name := range tcpFlags {
		if header[13]>>bit&1 != 0 {
			flags = append(append(flags, name...), ',')
		}
	}
	d.Add("tcp_flags", record.Text(d.batch.Keep(flags[:max(len(flags)-1, 0)])))
	d.Add("tcp_seq", record.Int(be.Uint32(header[4:])))
	d.Add("tcp_ack", record.Int(be.Uint32(header[8:])))
	d.Add("tcp_window", record.Int(be.Uint16(header[14:])))
	if d.isDNS() && len(d.rest) > 2 && int(be.Uint16(d.rest)) <= len(d.rest)-2 {
		d.dns(d.rest[2:])
	}
	return nil
}

func (d *decoding) udp() error {
	header, err := d.take("UDP", 8)
	if err != nil {
		return err
	}
	if length := int(be.Uint16(header[4:])); length >= len(header) {
		d.trim(length - len(header))
	}
	if d.addPorts(header); d.isDNS() {
		d.dns(d.rest)
	}
	return nil
}

func (d *decoding) icmp() error {
	header, err := d.take("ICMP", 4)
	if err != nil {
		return err
	}
	d.Add("icmp_type", record.Int(header[0]))
	d.Add("icmp_code", record.Int(header[1]))
	return nil
}

func (d *decoding) addPorts(header []byte) {
	d.sourcePort, d.destinationPort = be.Uint16(header), be.Uint16(header[2:])
	d.Add("src_port", record.Int(d.sourcePort))
	d.Add("dst_port", record.Int(d.destinationPort))
}

func (d *decoding) isDNS() bool {
	return slices.Contains(d.DNSPorts, d.sourcePort) || slices.Contains(d.DNSPorts, d.destinationPort)
}
