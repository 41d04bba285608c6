package pcapfilter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/gopacket/gopacket/layers"
	"golang.org/x/net/bpf"

	"github.com/penstock-io/penstock/internal/check"
	"github.com/penstock-io/penstock/internal/pipeline/packet/packettest"
)

func TestFiltersPassWhatTcpdumpsWould(t *testing.T) {
	fragment := packettest.UDP("192.0.2.9:5000", "192.0.2.1:53", nil)
	fragment[ethernetBytes+7] = 1
	frames := [][]byte{
		packettest.UDP("192.0.2.9:5000", "192.0.2.1:53", nil),
		packettest.TCP("198.51.100.7:80", "192.0.2.9:5001", nil),
		packettest.UDP("[2001:db8::1]:53", "[2001:db8:ffff::9]:5002", nil),
		packettest.Build(packettest.Ethernet(layers.EthernetTypeIPv4), packettest.IP("192.0.2.9", "192.0.2.1", layers.IPProtocolICMPv4)),
		fragment,
	}
	long := "port 1" + strings.Repeat(" or 100", 30) // its jumps are too far for one instruction
	for text, want := range map[string]string{
		"": "01234", "udp": "024", "tcp": "1", "icmp": "3", "ip6": "2", "arp": "", "not ip": "2",
		"port 53": "02", "udp dst port 53": "0", "tcp port 53": "", "port 53 or 80": "012", "portrange 5001-5002": "12",
		"host 192.0.2.1": "034", "src 192.0.2.9": "034", "dst net 192.0.2.8/30": "1", "net 0.0.0.0/0": "0134",
		"host 2001:db8::1": "2", "dst net 2001:db8:8000::/33": "2", "src net 2001:db8:8000::/33": "",
		"tcp or udp and port 53": "02", "tcp || (udp && !ip6)": "014", "(" + long + " or 80) and tcp": "1",
	} {
		filter := check.Must(Parse(text))
		for _, skip := range []int{0, ethernetBytes} {
			program, _ := bpf.Disassemble(check.Must(filter.Compile(skip == 0)))
			machine, got := check.Must(bpf.NewVM(program)), ""
			for i, frame := range frames {
				if check.Must(machine.Run(frame[skip:])) > 0 {
					got += fmt.Sprint(i)
				}
			}
			check.Equal(t, text, got, want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"udp and": "ends too soon", "(udp": "not closed", "udp tcp": `before "tcp"`, "vlan 5": `"vlan" is not understood`,
		"port http": `not "http"`, "portrange 9-1": "expected a port", "host example.com": "expected an address",
		"port 1" + strings.Repeat(" or 2", 200): "the kernel allows 4096",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %s", text, err, want)
		}
	}
}
