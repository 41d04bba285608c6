package kafka

import (
	"encoding/binary"
	"io"
	"math/rand/v2"
	"net"
	"runtime"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/penstock-io/penstock/internal/check"
)

func framed(body ...[]byte) []byte {
	all := slices.Concat(body...)
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(all))), all...)
}

func requestStart(key kmsg.Key, version byte) []byte {
	return []byte{0, byte(key), 0, version, 0, 0, 0, 1, 0xff, 0xff}
}

func allocatedBytes() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.TotalAlloc
}

func TestAMalformedFrameClosesOnlyItsConnection(t *testing.T) {
	b := startBroker(t)
	bystander := b.dial()
	const millions = 0x40
	for name, frame := range map[string][]byte{
		"a huge size":          {0x7f, 0xff, 0xff, 0xff},
		"a negative size":      {0xff, 0xff, 0xff, 0xff},
		"no header":            framed([]byte{0, 3}),
		"HTTP":                 []byte("GET / HTTP/1.1\r\n\r\n"),
		"an unknown request":   framed(requestStart(250, 0)),
		"an unknown version":   framed(requestStart(kmsg.Metadata, 99)),
		"a body cut short":     framed(requestStart(kmsg.Fetch, 4), []byte{1, 2}),
		"a huge array":         framed(requestStart(kmsg.Metadata, 1), []byte{0x7f, 0xff, 0xff, 0xff}),
		"a huge other request": append([]byte{5, 0, 0, 0}, requestStart(kmsg.Metadata, 1)...),
		"too many partitions":  framed(requestStart(kmsg.Produce, 2), []byte{0, 1, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, millions, 0, 0}, make([]byte, millions<<16)),
	} {
		conn, before := b.dial(), allocatedBytes()
		check.Must(conn.Write(frame))
		check.Equal(t, name+": closed", conn.closedByBroker(), true)
		check.Equal(t, name+": allocated under 1 MB", allocatedBytes()-before < 1<<20, true)
	}
	hasCode(t, "another connection", call[*kmsg.ApiVersionsResponse](bystander, &kmsg.ApiVersionsRequest{}).ErrorCode, nil)
}

// Each request is either answered or refused by closing; a panic would be logged, which fails the test.
func TestGarbledRequestsMeetNoBug(t *testing.T) {
	b := startBroker(t)
	b.Env.Topic("orders", 1)
	random := rand.New(rand.NewPCG(1, 1))
	for _, req := range []kmsg.Request{
		produceRequest(3, "orders", 0, batchOf("x")), produceRequest(11, "orders", 0, batchOf("x")),
		fetchRequest(12, "orders", 0), listRequest(7, "orders", 5), commitRequest(8, "group", "orders", 0, 1),
	} {
		for range 100 {
			frame := kmsg.NewRequestFormatter().AppendRequest(nil, req, 1)
			for range 1 + random.IntN(3) {
				frame[12+random.IntN(len(frame)-12)] = byte(random.Uint32())
			}
			conn := b.dial()
			check.Must(conn.Write(frame))
			check.OK(t, conn.Conn.(*net.TCPConn).CloseWrite())
			if _, waits := req.(*kmsg.FetchRequest); !waits {
				check.Must(io.Copy(io.Discard, conn))
			}
			conn.Close()
		}
	}
}

func TestANewerClientIsToldWhichVersionsToUse(t *testing.T) {
	conn := startBroker(t).dial()
	conn.send(&kmsg.ApiVersionsRequest{Version: 99})
	refusal := receive[*kmsg.ApiVersionsResponse](conn, &kmsg.ApiVersionsRequest{})
	hasCode(t, "too new", refusal.ErrorCode, kerr.UnsupportedVersion)
	retry := &kmsg.ApiVersionsRequest{Version: refusal.ApiKeys[0].MaxVersion, ClientSoftwareName: "test", ClientSoftwareVersion: "1"}
	check.Equal(t, "requests advertised", len(call[*kmsg.ApiVersionsResponse](conn, retry).ApiKeys), len(servedAPIs()))
}

// franz-go takes a connection that closes before its first answer for a lack of SASL, and fails the records that wait.
func TestAStoppingBrokerAnswersANewConnectionsFirstRequest(t *testing.T) {
	b := startBroker(t)
	young, old := b.dial(), b.dial()
	call[*kmsg.ApiVersionsResponse](young, &kmsg.ApiVersionsRequest{})
	call[*kmsg.MetadataResponse](old, &kmsg.MetadataRequest{})

	b.server.drain()
	check.Equal(t, "the old connection is closed", old.closedByBroker(), true)
	check.Equal(t, "brokers", len(call[*kmsg.MetadataResponse](young, &kmsg.MetadataRequest{}).Brokers), 1)
	check.Equal(t, "the new connection is then closed", young.closedByBroker(), true)
}
