package packet

import (
	"encoding/json"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/gopacket/gopacket"
	"github.com/gopacket/gopacket/layers"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/packet/packettest"
	"github.com/penstock-io/penstock/internal/pipeline/record"
)

const client, server = "192.0.2.9:5000", "192.0.2.1:53"

func decode(link layers.LinkType, data []byte) (fields, key string) {
	var b record.Batch
	r := b.AppendCopy(&record.Record{Value: data, Capture: record.Capture{LinkType: uint16(link), Valid: true}})
	if err := (Decoder{DNSPorts: []uint16{53}}).Decode(&b, r); err != nil {
		return err.Error(), ""
	}
	return string(b.Encoded(r)), string(r.Key)
}

func TestDecoding(t *testing.T) {
	const ethernet = layers.LinkTypeEthernet
	answer := packettest.DNS("example.com", "198.51.100.1", "198.51.100.2")
	udp := &layers.UDP{SrcPort: 1, DstPort: 2}
	v4 := packettest.Build(packettest.IP("192.0.2.9", "192.0.2.1", layers.IPProtocolUDP), udp, gopacket.Payload("hi"))
	v6 := packettest.Build(packettest.IP("2001:db8::9", "2001:db8::1", layers.IPProtocolUDP), udp, gopacket.Payload("hi"))
	const hi = `"transport":"udp","src_port":1,"dst_port":2,"protocol":"udp","payload_length":2,"payload":"aGk="}`
	tag := func(id uint16, carries layers.EthernetType) *layers.Dot1Q {
		return &layers.Dot1Q{Priority: 5, VLANIdentifier: id, Type: carries}
	}
	for _, tc := range []struct {
		name string
		link layers.LinkType
		data []byte
		want string
	}{
		{"a padded frame", ethernet, packettest.TCP(client, "192.0.2.1:80", []byte("hi")),
			`{"length":60,"src_mac":"02:00:00:00:00:01","dst_mac":"02:00:00:00:00:02","ip_version":4,"src_ip":"192.0.2.9","dst_ip":"192.0.2.1","ttl":64,` +
				`"ip_protocol":6,"transport":"tcp","src_port":5000,"dst_port":80,"tcp_flags":"PSH,ACK","tcp_seq":7,"tcp_ack":9,"tcp_window":512,` +
				`"protocol":"tcp","payload_length":2,"payload":"aGk="}`},
		{"a question", ethernet, packettest.UDP(client, server, packettest.DNS("bl\xe5.example")),
			`"dns_id":41,"dns_response":false,"dns_name":"bl\\229.example","dns_type":"A","protocol":"dns"`},
		{"an answer", ethernet, packettest.UDP(server, client, answer), `"dns_rcode":0,"dns_answers":["198.51.100.1","198.51.100.2"],"protocol":"dns"`},
		{"DNS over TCP", ethernet, packettest.TCP(server, client, append([]byte{0, byte(len(answer))}, answer...)), `"dns_name":"example.com"`},
		{"something else on port 53", ethernet, packettest.UDP(client, server, []byte("hi")), `"dst_port":53,"dns_error":`},
		{"two VLAN tags", ethernet, packettest.Build(packettest.Ethernet(layers.EthernetTypeQinQ), tag(7, layers.EthernetTypeDot1Q),
			tag(8, layers.EthernetTypeIPv6), gopacket.Payload(v6)), `"vlan":7,"inner_vlan":8,"ip_version":6,"src_ip":"2001:db8::9"`},
		{"IPv4 options", layers.LinkTypeRaw, packettest.Build(&layers.IPv4{Version: 4, SrcIP: net.IP{1, 1, 1, 1}, DstIP: net.IP{2, 2, 2, 2}, Protocol: 17,
			Options: []layers.IPv4Option{{OptionType: 148, OptionLength: 4, OptionData: []byte{0, 0}}}}, udp, gopacket.Payload("hi")), hi},
		{"an IPv6 extension", layers.LinkTypeIPv6, packettest.Build(packettest.IP("2001:db8::9", "2001:db8::1", layers.IPProtocolIPv6Destination),
			gopacket.Payload(append([]byte{17, 1}, make([]byte, 14)...)), udp, gopacket.Payload("hi")), hi},
		{"a later fragment", layers.LinkTypeIPv6, packettest.Build(packettest.IP("2001:db8::9", "2001:db8::1", layers.IPProtocolIPv6Fragment),
			gopacket.Payload("\x11\x00\x05\xa8\x00\x00\x00\x01hi")), `"fragment_offset":1448,"transport":"udp","protocol":"udp","payload_length":2`},
		{"a ping", layers.LinkTypeIPv4, packettest.Build(packettest.IP("192.0.2.9", "192.0.2.1", 1), &layers.ICMPv4{TypeCode: 8 << 8}), `"icmp_type":8,"icmp_code":0`},
		{"Linux cooked", layers.LinkTypeLinuxSLL, slices.Concat(make([]byte, 14), []byte{8, 0}, v4), hi},
		{"Linux cooked, version 2", layers.LinkTypeLinuxSLL2, slices.Concat([]byte{0x86, 0xdd}, make([]byte, 18), v6), hi},
		{"BSD loopback", layers.LinkTypeNull, slices.Concat([]byte{30, 0, 0, 0}, v6), hi},
		{"ARP", ethernet, packettest.Build(packettest.Ethernet(layers.EthernetTypeARP)), `"ether_type":2054,"protocol":"arp"`},
		{"a cut header", layers.LinkTypeRaw, v4[:23], "the packet ends 3 bytes into its UDP header of 8"},
		{"an unknown link", layers.LinkTypeIEEE802_11, v4, "link type 105 is not one of"},
	} {
		if got, _ := decode(tc.link, tc.data); !strings.Contains(got, tc.want) {
			t.Errorf("%s:\n got %s\nwant %s", tc.name, got, tc.want)
		}
		for i := range tc.data { // any damage gives JSON or an error
			changed := slices.Clone(tc.data)
			changed[i] ^= 0xff
			for _, data := range [][]byte{changed, tc.data[:i]} {
				if got, _ := decode(tc.link, data); got[0] == '{' && !json.Valid([]byte(got)) {
					t.Fatalf("%s, damaged at byte %d: %s", tc.name, i, got)
				}
			}
		}
	}
}

func TestBothDirectionsShareAKey(t *testing.T) {
	for _, frame := range [][]byte{packettest.TCP(client, server, nil), packettest.TCP(server, client, nil)} {
		_, key := decode(layers.LinkTypeEthernet, frame)
		check.Equal(t, "key", key, "192.0.2.1:53-192.0.2.9:5000")
	}
}
