// Package packettest builds packets and captures with gopacket, which shares no code with the decoder.
package packettest

import (
	"bytes"
	"net"
	"net/netip"
	"time"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"
	"github.com/gopacket/gopacket/pcapgo"

	"github.com/penstock-io/penstock/internal/check"
)

// Start is when a capture's first packet is seen. Each of the others comes a millisecond later.
var Start = time.Date(2026, 1, 5, 6, 0, 0, 0, time.UTC)

// Build joins layers, and fills in their lengths.
func Build(all ...gopacket.SerializableLayer) []byte {
	buffer := gopacket.NewSerializeBuffer()
	must(gopacket.SerializeLayers(buffer, gopacket.SerializeOptions{FixLengths: true}, all...))
	return buffer.Bytes()
}

// Ethernet returns a frame's header.
func Ethernet(carries layers.EthernetType) *layers.Ethernet {
	return &layers.Ethernet{SrcMAC: net.HardwareAddr{2, 0, 0, 0, 0, 1}, DstMAC: net.HardwareAddr{2, 0, 0, 0, 0, 2}, EthernetType: carries}
}

// IP returns a header of the version that the addresses have.
func IP(from, to string, carries layers.IPProtocol) gopacket.SerializableLayer {
	if net.ParseIP(from).To4() != nil {
		return &layers.IPv4{Version: 4, TTL: 64, SrcIP: net.ParseIP(from), DstIP: net.ParseIP(to), Protocol: carries}
	}
	return &layers.IPv6{Version: 6, HopLimit: 64, SrcIP: net.ParseIP(from), DstIP: net.ParseIP(to), NextHeader: carries}
}

// UDP returns an Ethernet frame with a datagram from one HOST:PORT to another.
func UDP(from, to string, payload []byte) []byte {
	return frame(from, to, layers.IPProtocolUDP, payload, func(source, destination uint16) gopacket.SerializableLayer {
		return &layers.UDP{SrcPort: layers.UDPPort(source), DstPort: layers.UDPPort(destination)}
	})
}

// TCP is UDP for a segment.
func TCP(from, to string, payload []byte) []byte {
	return frame(from, to, layers.IPProtocolTCP, payload, func(source, destination uint16) gopacket.SerializableLayer {
		return &layers.TCP{SrcPort: layers.TCPPort(source), DstPort: layers.TCPPort(destination), Seq: 7, Ack: 9, ACK: true, PSH: len(payload) > 0, Window: 512}
	})
}

func frame(from, to string, protocol layers.IPProtocol, payload []byte, transport func(source, destination uint16) gopacket.SerializableLayer) []byte {
	source, destination := netip.MustParseAddrPort(from), netip.MustParseAddrPort(to)
	network := layers.EthernetTypeIPv6
	if source.Addr().Is4() {
		network = layers.EthernetTypeIPv4
	}
	return Build(Ethernet(network), IP(source.Addr().String(), destination.Addr().String(), protocol),
		transport(source.Port(), destination.Port()), gopacket.Payload(payload))
}

// DNS returns a question for a name's address, or with addresses its answer.
func DNS(name string, addresses ...string) []byte {
	m := &layers.DNS{ID: 41, QR: len(addresses) > 0, Questions: []layers.DNSQuestion{{Name: []byte(name), Type: layers.DNSTypeA, Class: layers.DNSClassIN}}}
	for _, address := range addresses {
		m.Answers = append(m.Answers, layers.DNSResourceRecord{Name: []byte(name), Type: layers.DNSTypeA, Class: layers.DNSClassIN, IP: net.ParseIP(address)})
	}
	return Build(m)
}

// Pcap returns a capture of Ethernet frames.
func Pcap(frames ...[]byte) []byte {
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	must(w.WriteFileHeader(1<<16, layers.LinkTypeEthernet))
	write(w.WritePacket, frames)
	return file.Bytes()
}

// Pcapng is Pcap in the newer format.
func Pcapng(frames ...[]byte) []byte {
	var file bytes.Buffer
	w := check.Must(pcapgo.NewNgWriter(&file, layers.LinkTypeEthernet))
	write(w.WritePacket, frames)
	must(w.Flush())
	return file.Bytes()
}

func write(packet func(gopacket.CaptureInfo, []byte) error, frames [][]byte) {
	for i, data := range frames {
		must(packet(gopacket.CaptureInfo{Timestamp: Start.Add(time.Duration(i) * time.Millisecond), CaptureLength: len(data), Length: len(data)}, data))
	}
}

func must(err error) { check.Must(0, err) }
